"""From a furnished room to a labelled scene."""

import itertools
import math

import numpy as np
from numpy.random import Generator
from torch_geometric.data import Data

from pgdet.datasets.generated import GeneratedScenes
from pgdet.datasets.scenes import labelled_scene
from pgdet.datasets.simulated import uses
from pgdet.datasets.simulated.scanner import bent, hand_held, scan, single_frame, unfused
from pgdet.datasets.simulated.surfaces import X0, X1, Y0, Y1, Z0, Z1
from pgdet.datasets.simulated.things import Dice, Group, Placed, moved
from pgdet.errors import require_choice, require_count, require_share
from pgdet.io.benchmark_classes import POINT_CLASSES, SCANNET
from pgdet.wiring import part

_LABELS = {name: label for label, name in enumerate(SCANNET.names)}
_POINT_LABELS = {name: label for label, name in enumerate(POINT_CLASSES.names)}
_POINT_LABELS["garbage bin"] = _POINT_LABELS["other furniture"]
_DOOR_RANGE = 3.0  # metres


@part("split")
class SimulatedScans(GeneratedScenes):
    """Scans of about a fifth to twice as many ``points``. Boxes follow the axes.

    Args:
        single_frames: The share of scans that are seen from one place.
        raw_frames: Whether those have a depth image's flaws.
        crooked: The share with walls that step, lean and bulge, and that miss the axes by some degrees.
            They have half as many doors, and in a raw frame the far ones count as wall.
        vacant: The share with nothing but walls, floor and ceiling.
        cropped: The share that is cut off at about the height of a door.
        pictures: Whether they are labelled, or count as wall.
    """

    classes, point_classes, yawed = SCANNET, POINT_CLASSES, False

    def __init__(
        self,
        split: str,
        train_count: int = 2000,
        val_count: int = 100,
        points: int = 50000,
        seed: int = 0,
        single_frames: float = 0.2,
        raw_frames: bool = True,
        crooked: float = 0.0,
        vacant: float = 0.0,
        cropped: float = 0.0,
        pictures: bool = True,
    ) -> None:
        super().__init__(split, train_count, val_count, seed)
        require_count("SimulatedScans", 1000, points=points)
        require_share("SimulatedScans", single_frames=single_frames, crooked=crooked, vacant=vacant, cropped=cropped)
        require_choice("SimulatedScans.pictures", pictures, (True, False))
        self.points, self.single_frames, self.raw_frames, self.pictures = points, single_frames, raw_frames, pictures
        self.crooked, self.vacant, self.cropped = crooked, vacant, cropped
        self.description = f"simulated scans, {split} split of {len(self)}"

    def get(self, index: int) -> Data:
        rng = self.generator(index)
        # Drawn apart, so that a share leaves the other scans as they are.
        crooked, vacant, cropped = rng.spawn(1)[0].random(3) < (self.crooked, self.vacant, self.cropped)
        planes = ("floor", "ceiling") if crooked else ("floor", "ceiling", "wall")  # Uneven walls keep their vertices.
        pos = np.empty(0)
        while len(pos) < self.points / 4:
            things, stations = _dwelling(Dice(int(rng.integers(2**62))), crooked, vacant)
            kinds, (parts, owners) = [placed.thing.kind for placed in things], _table_of(things)
            path, seen_share = (single_frame, 0.2) if rng.random() < self.single_frames else (hand_held, 0.5)
            weights, views = _densities(parts, kinds, planes, owners, rng), path(np.array(stations), rng)
            pos, part_rows = scan(parts, weights, views, int(self.points / seen_share), rng)
        if path is single_frame and self.raw_frames:
            rows, pos = unfused(pos, views[0], rng)
            part_rows = part_rows[rows]
            if crooked:
                kinds = [_discernible_kind(placed, views[0]) for placed in things]
        if cropped:
            below = pos[:, 2] < rng.uniform(1.7, 2.4)
            pos, part_rows = pos[below], part_rows[below]
        if crooked:
            pos = bent(pos, rng)
        if not self.pictures:
            kinds = ["wall" if kind == "picture" else kind for kind in kinds]
        owner = owners[part_rows]
        # Annotators paint segments, and often miss those at the foot of a thing, so its box starts higher.
        on_floor = pos[:, 2] < rng.uniform(-0.03, 0.09, len(kinds))[owner]
        pos[:, 2] += pos[:, 0] * rng.normal(0, 0.007) + pos[:, 1] * rng.normal(0, 0.007)  # Tracking drifts.
        boxes, labels, instance = _annotated(pos, owner, kinds, on_floor)
        color = rng.uniform(0.15, 0.9, (len(things), 3)).astype(np.float32).take(owner, axis=0)
        point_labels = np.array([_POINT_LABELS.get(kind, 0) for kind in kinds])[owner]
        return labelled_scene(self.names[index], pos, color, boxes, labels, instance, point_labels)


def _dwelling(u: Dice, crooked: bool, vacant: bool) -> tuple[Group, list[tuple[float, float]]]:
    """A room, sometimes with another behind one of its walls, and the camera's stations."""
    door_rate = 0.5 if crooked else 1  # Where doors are common, the best guess for each step in a wall is one.
    rooms = [(main := uses.vacant(u) if vacant else uses.furnished(u, door_rate), 0.0, 0.0)]
    if not vacant and u.chance(0.25):
        other = uses.side_room(u, door_rate)
        rooms.append((other, (main.size[0] + other.size[0]) / 2 + 0.2, u(-0.5, 0.5) * (main.size[1] - other.size[1])))
    things, stations = [], []
    for room, x, y in rooms:
        things += moved(room.things + room.shell(crooked), x, y)
        count = round(u(3, 6) + room.size[0] * room.size[1] * u(0.12, 0.3))
        stations += [(x + a, y + b) for a, b in room.stations(count)]
    return things, stations


def _table_of(things: Group) -> tuple[np.ndarray, np.ndarray]:
    """A row for each part, as :mod:`surfaces` takes them, and the thing that each is of."""
    owners = np.arange(len(things)).repeat([len(placed.thing.parts) for placed in things])
    numbers = itertools.chain.from_iterable(each for placed in things for each in placed.thing.parts)
    places = np.array([placed[1:] for placed in things])[owners]
    return np.hstack([np.fromiter(numbers, float).reshape(len(owners), -1), places]), owners


def _densities(
    parts: np.ndarray, kinds: list[str], planes: tuple[str, ...], owners: np.ndarray, rng: Generator
) -> np.ndarray:
    """A simplified mesh has few vertices on planes, and fusion loses thin parts."""
    plane = rng.uniform(0.35, 1)
    by_thing = np.array([plane if kind in planes else 1.0 for kind in kinds]) * rng.uniform(0.75, 1.25, len(kinds))
    second_side = np.sort(parts[:, [X1, Y1, Z1]] - parts[:, [X0, Y0, Z0]], axis=1)[:, 1]
    lost = (second_side < 0.055) & (rng.random(len(parts)) < rng.uniform(-0.3, 1, len(kinds))[owners])
    return by_thing[owners] * ~lost


def _discernible_kind(placed: Placed, view: np.ndarray) -> str:
    """Far off, a raw frame's noise is deeper than a door in its wall, whose label would only teach guessing."""
    in_wall = placed.thing.kind == "door" and not placed.thing.depth
    return "wall" if in_wall and math.dist((placed.x, placed.y), view[:2]) > _DOOR_RANGE else placed.thing.kind


def _annotated(pos: np.ndarray, owner: np.ndarray, kinds: list[str], on_floor: np.ndarray) -> tuple[np.ndarray, ...]:
    """Boxes around what was seen of each thing, their labels, and each point's box. ``owner`` is sorted."""
    labels = np.array([_LABELS.get(kind, -1) for kind in kinds])
    rows = np.flatnonzero((labels[owner] >= 0) & ~on_floor)
    counts = np.bincount(owner[rows], minlength=len(kinds))
    present, own = np.flatnonzero(counts), pos.take(rows, axis=0)
    low, high = (extreme.reduceat(own, (counts.cumsum() - counts)[present]) for extreme in (np.minimum, np.maximum))
    kept = (counts[present] >= max(len(pos) / 1500, 5)) & (np.sort(high - low, axis=1)[:, 1] > 0.15)
    box_of = np.full(len(kinds), -1)
    box_of[present[kept]] = np.arange(kept.sum())
    instance = np.full(len(pos), -1)
    instance[rows] = box_of[owner[rows]]
    return np.column_stack([(low + high) / 2, high - low, np.zeros(len(low))])[kept], labels[present[kept]], instance
