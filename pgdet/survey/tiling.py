"""Cutting a storey into pieces of a room's size."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from pgdet.errors import InputError, require_positive
from pgdet.survey.grid import anchor, group_by_cell, spans
from pgdet.survey.orientation import wall_yaw, yawing
from pgdet.survey.patches import Patches
from pgdet.survey.room import MAX_WIDTH, MIN_POINTS, Room
from pgdet.wiring import part

_COLUMN = 0.25  # metres
_BELOW_FLOOR, _ABOVE_TOP = 0.2, 1.0  # metres, beyond which a point is a stray
_LEAST_IN_COLUMN = 3  # Fewer points are strays, unless the whole scan is that sparse.


class Tile(NamedTuple):
    rows: np.ndarray  # of the room's scene, in order: the core's points and those of a margin around it
    core: np.ndarray  # (2, 2) its low and high corner along the walls, infinite where no tile lies beyond
    along_walls: np.ndarray  # (2, 2) from the scene's x and y to those
    wall_yaw: float  # its own, since the wings of a building may lie at an angle

    def owns(self, pos: np.ndarray, slack: float) -> np.ndarray:
        return _inside(pos[:, :2] @ self.along_walls, self.core, slack)


@part()
@dataclasses.dataclass
class Tiling:
    """Halves a scan's footprint along its walls, through gaps where it has any, until the parts are small enough.

    Args:
        room_area: A scan that covers no more square metres stays whole.
        tile_area: The most that a tile of a larger one covers, without its margin.
        margin: Metres by which tiles reach into their neighbours.
    """

    room_area: float = 55.0
    tile_area: float = 25.0
    margin: float = 0.75

    def __post_init__(self) -> None:
        require_positive("Tiling", room_area=self.room_area, tile_area=self.tile_area, margin=self.margin)

    def __call__(self, room: Room) -> list[Tile]:
        along_walls = yawing(yaw := wall_yaw(room.patches))[:2, :2].astype(np.float32)
        plan = (room.scene.pos[:, :2] @ torch.from_numpy(along_walls)).numpy()  # NumPy's threads would fight torch's.
        order, starts, counts = group_by_cell(plan, _COLUMN)
        corner = anchor(plan, _COLUMN)
        centers = corner + (np.floor((plan[order[starts]] - corner) / _COLUMN) + 0.5) * _COLUMN
        usual = counts.astype(float) @ counts / len(order)
        solid = (counts >= min(_LEAST_IN_COLUMN, usual / 10)) & (np.abs(centers) < 2 * MAX_WIDTH).all(1)

        everywhere = np.array([[-np.inf] * 2, [np.inf] * 2])
        area = self.room_area if solid.sum() * _COLUMN**2 <= self.room_area else self.tile_area
        parts, tiles = list(self._split(centers, np.flatnonzero(solid), everywhere, area)), []
        for columns, core in parts:
            rows = np.sort(order[spans(starts[columns], counts[columns])].astype(np.int32))
            if len(rows) >= MIN_POINTS:
                patches = room.patches if len(parts) == 1 else Patches.of(room.scene.pos.numpy().take(rows, axis=0))
                floor, top = patches.floor_and_top() if len(patches) else (-np.inf, np.inf)
                heights = room.scene.pos.numpy()[:, 2][rows]
                rows = rows[(heights > floor - _BELOW_FLOOR) & (heights < top + _ABOVE_TOP)]
            if len(rows) >= MIN_POINTS:
                tiles.append(Tile(rows, core, along_walls, yaw if len(parts) == 1 else wall_yaw(patches)))
        if not tiles:
            raise InputError("the scan is too sparse: no part of a room's size has enough points. Check --unit")
        return tiles

    def _split(
        self, centers: np.ndarray, columns: np.ndarray, core: np.ndarray, area: float
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each final core within this one, the columns in it and its margin."""
        own = centers[columns]
        own = own[_inside(own, core, 0)]
        if not len(own):
            return
        sides = own.max(0) - own.min(0)
        if len(own) < 2 or (len(own) * _COLUMN**2 <= area and sides.max() <= 2 * math.sqrt(area)):
            yield columns, core
            return
        _, cut, axis = min((*_best_cut(own[:, axis], sides[1 - axis]), axis) for axis in (0, 1) if sides[axis])
        for end in 1, 0:
            half = core.copy()
            half[end, axis] = cut
            yield from self._split(centers, columns[_inside(centers[columns], half, self.margin)], half, area)


def _best_cut(places: np.ndarray, across: float) -> tuple[float, float]:
    """The cost and place of the cut that crosses the least footprint for the parts that it gives."""
    first = places.min()
    profile = np.bincount(np.rint((places - first) / _COLUMN).astype(int))
    before = profile.cumsum()[:-1] / len(places)
    crossed = np.minimum(profile[:-1], profile[1:]) + 0.1 * across / _COLUMN + 1
    costs = crossed / (before * (1 - before))
    best = np.flatnonzero(costs == costs.min())
    return costs.min(), first + (best[len(best) // 2] + 0.5) * _COLUMN


def _inside(plan: np.ndarray, corners: np.ndarray, slack: float) -> np.ndarray:
    x, y = plan.T
    (left, front), (right, back) = corners + np.array([[-slack], [slack]])
    return (x >= left) & (x < right) & (y >= front) & (y < back)
