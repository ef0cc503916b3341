"""From a scan and its stored boxes to scenes, with what is wrong with the boxes."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch_geometric.data import Data

from pgdet.boxes import holds_points, turn, wrap_angle
from pgdet.datasets.scenes import labelled_scene
from pgdet.io.stored_boxes import StoredBox
from pgdet.survey import Room, Tiling, even_out
from pgdet.survey.orientation import UPRIGHT_AXES
from pgdet.transforms.base import take_points

SIDE_LIMITS = 0.001, 30.0  # metres
_LEAST_POINTS = 5
_MAX_LEAN = math.radians(5)
_KEPT_POINTS = 60_000  # of each scene, in memory


class Placed(NamedTuple):
    scenes: list[Data]
    boxes: list[tuple[str, np.ndarray]]  # the class and size of each that is used
    bad: list[str]  # each of these three says where a box stands and what is wrong
    empty: list[str]
    leaning: list[str]


def place(name: str, room: Room, stored: list[StoredBox], class_names: tuple[str, ...], tiling: Tiling) -> Placed:
    """A scene for each tile, turned so that the walls run along the axes."""
    placed, sound, rows = Placed([], [], [], [], []), [], []
    for box in stored:
        size = box.size * room.frame.metres
        if not (np.isfinite([*box.center, *box.rotation.flat]).all() and box.name):
            placed.bad.append(f"{box.place}: its class, centre or angle is missing")
        elif not ((size >= SIDE_LIMITS[0]) & (size <= SIDE_LIMITS[1])).all():
            placed.bad.append(f"{box.place}: the {box.name} measures {' x '.join(f'{side:.3g}' for side in size)} m")
        else:
            row, lean = _upright_box(box, room)
            sound.append(box)
            rows.append(row)
            if lean > _MAX_LEAN:
                placed.leaning.append(
                    f"{box.place}: the {box.name} rolls or pitches by {math.degrees(lean):.0f} degrees"
                )

    boxes, rng = torch.from_numpy(np.reshape(rows, (-1, 7))), np.random.default_rng(0)
    labels = np.array([class_names.index(box.name) for box in sound], np.int64)
    used, tiles, yaw = np.zeros(len(sound), bool), tiling(room), torch.tensor(-room.wall_yaw)
    for number, tile in enumerate(tiles):
        part = take_points(room.scene, tile.rows)
        own = np.flatnonzero(tile.owns(boxes.numpy(), tiling.margin))
        own = own[holds_points(boxes[own], part.pos, _LEAST_POINTS).numpy()]
        used[own] = True
        part = even_out(part, _KEPT_POINTS, rng)
        part = take_points(part, rng.permutation(len(part.pos))[:_KEPT_POINTS])
        centers, sizes, yaws = boxes[own].split(3, dim=1)
        turned = torch.cat([turn(centers, yaw), sizes, wrap_angle(yaws + yaw)], dim=1).numpy()
        color = part.color.numpy() if "color" in part else None
        title = name if len(tiles) == 1 else f"{name}, tile {number + 1}"
        placed.scenes.append(labelled_scene(title, turn(part.pos, yaw).numpy(), color, turned, labels[own]))
    for box, row, is_used in zip(sound, rows, used, strict=True):
        if is_used:
            placed.boxes.append((box.name, row[3:6]))
        else:
            placed.empty.append(f"{box.place}: the {box.name} holds fewer than {_LEAST_POINTS} points")
    return placed


def _upright_box(box: StoredBox, room: Room) -> tuple[np.ndarray, float]:
    """The box whose height is this one's most upright side, and the angle by which that leans."""
    sides = room.frame.axes.T @ (UPRIGHT_AXES[room.frame.up] @ box.rotation if box.from_upright else box.rotation)
    height = int(np.abs(sides[2]).argmax())
    length, width = (side for side in range(3) if side != height)
    center = room.place(torch.from_numpy(box.center[None]))[0].numpy()
    size = box.size[[length, width, height]] * room.frame.metres
    yaw = math.atan2(sides[1, length], sides[0, length])
    return np.array([*center, *size, yaw]), math.acos(min(abs(sides[2, height]), 1))
