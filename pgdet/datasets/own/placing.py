"""From a scan and its stored boxes to scenes, with what is wrong with the boxes."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch

from pgdet.boxes import holds_points, turn, wrap_angle
from pgdet.io.stored_boxes import StoredBox, upright_boxes
from pgdet.survey import Room, Tiling, even_out
from pgdet.survey.orientation import UPRIGHT_AXES, yawing
from pgdet.transforms.base import take_points

SIDE_LIMITS = 0.001, 30.0  # metres
_LEAST_POINTS = 5
_MAX_LEAN = math.radians(5)
_KEPT_POINTS = 60_000  # of each scene, in memory


class KeptScene(NamedTuple):
    """As arrays, since each tensor that goes to a spawned worker takes a file descriptor."""

    name: str
    arrays: tuple[Any, ...]  # the further arguments of `labelled_scene`
    to_scan: np.ndarray


class Placed(NamedTuple):
    scenes: list[KeptScene]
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
    used, tiles = np.zeros(len(sound), bool), tiling(room)
    for number, tile in enumerate(tiles):
        part, yaw = take_points(room.scene, tile.rows), torch.tensor(-tile.wall_yaw)
        own = np.flatnonzero(tile.owns(boxes.numpy(), tiling.margin))
        own = own[holds_points(boxes[own], part.pos, _LEAST_POINTS).numpy()]
        used[own] = True
        part = even_out(part, _KEPT_POINTS, rng)
        part = take_points(part, rng.permutation(len(part.pos))[:_KEPT_POINTS])
        centers, sizes, yaws = boxes[own].split(3, dim=1)
        turned = torch.cat([turn(centers, yaw), sizes, wrap_angle(yaws + yaw)], dim=1).numpy()
        arrays = turn(part.pos, yaw).numpy(), part.color.numpy() if "color" in part else None, turned, labels[own]
        to_scan = room.scene_to_scan.numpy()
        to_scan[:3, :3] = to_scan[:3, :3] @ yawing(tile.wall_yaw)
        placed.scenes.append(KeptScene(name if len(tiles) == 1 else f"{name}, tile {number + 1}", arrays, to_scan))
    for box, row, is_used in zip(sound, rows, used, strict=True):
        if is_used:
            placed.boxes.append((box.name, row[3:6]))
        else:
            placed.empty.append(f"{box.place}: the {box.name} holds fewer than {_LEAST_POINTS} points")
    return placed


def _upright_box(box: StoredBox, room: Room) -> tuple[np.ndarray, float]:
    rotation = box.in_scan(UPRIGHT_AXES[room.frame.up])
    (row,), (lean,) = upright_boxes(box.center[None], box.size[None], rotation[None], room.scene_to_scan.numpy())
    return row, lean
