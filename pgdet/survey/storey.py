"""What a scan looks like if a given axis points up, and how much that is like a storey of a building."""

import dataclasses
import math

import numpy as np

from pgdet.survey.orientation import UPRIGHT_AXES, tipping, vertical_near, wall_yaw, yawing
from pgdet.survey.patches import Patches

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
# The heights that settle a unit, in a scan without and with a ceiling. The gaps are where feet and inches, or
# a hall and a low scan, cannot be told apart.
_TELLING_HEIGHTS: dict[str, list[tuple[float, float]]] = {
    "m": [(0.7, 4), (0.7, 6)],
    "cm": [(110, 600), (190, 600)],
    "mm": [(800, 8000), (800, 8000)],
}
_SLIGHT, _CEILING_COVER, _LEAST_WALLS = 0.05, 0.15, 0.1
_USUAL_HEIGHT, _LOWEST_CEILING = 2.4, 2.1  # metres
UPRIGHT = -0.8  # the least `Storey.uprightness` of a scan that is taken as it is stored
_WIDE = 5  # times as long as high

_Ends = tuple[float, float]  # for the bottom and for the top


@dataclasses.dataclass(frozen=True)
class Storey:
    """Lengths are in the scan's unit. A cover is a share of the footprint."""

    vertical: np.ndarray | None  # about the axis, which is +z here; None if no surface is level
    height: float
    breadth: float  # the geometric mean of length and width
    length: float
    wall_share: float  # of the area
    plane_cover: _Ends  # by level surfaces at the very end
    shelf_cover: _Ends  # by anything but walls, in the part next to that end
    clutter_cover: _Ends  # by rough things there

    @classmethod
    def of(cls, patches: Patches, up: str) -> "Storey":
        patches = patches.seen_along(UPRIGHT_AXES[up])
        if (vertical := vertical_near(patches, np.array([0.0, 0, 1]))) is not None:
            patches = patches.seen_along(tipping(vertical))
        ends, sides = patches.span(2), _sides(patches)
        if vertical is not None and sides.max() > _WIDE * np.ptp(ends):
            tip = tipping(_vertical_of_floor(patches, np.ptp(ends)))
            vertical, patches = (tipping(vertical) @ tip)[:, 2], patches.seen_along(tip)
            ends = patches.span(2)
        floor, height = ends[0], max(np.ptp(ends), 1e-3 * patches.size)
        patches = patches.select(np.abs(patches.pos[:, 2] - ends.mean()) < height / 2 + patches.size)

        rise, facing = (patches.pos[:, 2] - floor) / height, np.abs(patches.normals[:, 2])
        slab = min(0.7 * patches.size / height, 0.15)
        slabs = rise < slab, rise > 1 - slab
        parts = ~slabs[0] & (rise < 0.4), ~slabs[1] & (rise > 0.6)
        columns = _columns(patches, 1.5 * patches.size)

        def covers(kind: np.ndarray, places: tuple[np.ndarray, np.ndarray]) -> _Ends:
            bottom, top = (np.bincount(columns, kind & place).astype(bool).mean() for place in places)
            return bottom, top

        return cls(
            vertical,
            height,
            breadth=max(math.sqrt(sides.prod()), patches.size),
            length=sides.max(),
            wall_share=patches.areas @ (patches.flat & (facing < 0.3)) / patches.areas.sum(),
            plane_cover=covers(facing > 0.9, slabs),
            shelf_cover=covers(facing > 0.3, parts),
            clutter_cover=covers(~patches.flat, parts),
        )

    @property
    def unit(self) -> str | None:
        """The one unit in which a room is this high."""
        closed = int(self.plane_cover[1] > _CEILING_COVER)
        return next(
            (unit for unit, by in _TELLING_HEIGHTS.items() if by[closed][0] <= self.height < by[closed][1]), None
        )

    @property
    def uprightness(self) -> float:
        """Things stand on a floor. Below 0, they hang from it."""
        floor, ceiling = (min(cover, 2 * _CEILING_COVER) for cover in self.plane_cover)  # Furniture hides a floor.
        lead = 2 * _bottom_lead(self.clutter_cover) + 0.6 * _bottom_lead((floor, ceiling))
        return lead if self.wall_share > _LEAST_WALLS else max(lead, 0)  # A ceiling on its own looks like a floor.

    def likeness(self, unit: str | None) -> float:
        """A storey is wider than high, has a floor and may lack a ceiling, and is cluttered below and empty above."""
        far = int(self.uprightness > UPRIGHT)
        unit = unit or self.unit
        metres = self.height * METRES_PER_UNIT[unit] if unit else math.inf
        # A part of a room is thin in some direction, which must not pass for its height.
        flatness = min(math.log(self.breadth / self.height) + min(math.log(metres / _USUAL_HEIGHT), 0), 1.5)
        # Walls that are turned against the axes would pass for a tilted floor.
        tilt = 30 if self.vertical is None else math.degrees(math.acos(min(self.vertical[2], 1)))
        return (
            (2.0 if flatness > 0 else 3.0) * flatness
            + 3.0 * (max(self.plane_cover) - self.plane_cover[far])
            + 2.0 * min(self.plane_cover[1 - far], 0.6)
            + 0.75 * _bottom_lead(self.clutter_cover) * (1 if far else -1)
            - 1.5 * math.log(self.shelf_cover[far] + _SLIGHT)
            - 2.5 * min(self.plane_cover) * (metres < _LOWEST_CEILING)
            - 1.5 * (unit is None)
            - tilt / 7
        )


def _sides(patches: Patches) -> np.ndarray:
    patches = patches.seen_along(yawing(wall_yaw(patches)))
    return np.array([np.ptp(patches.span(axis)) for axis in (0, 1)])


def _columns(patches: Patches, size: float) -> np.ndarray:
    cells = np.floor((patches.pos[:, :2] - patches.pos[0, :2]) / size) @ (1, 2**20)
    return np.unique(cells, return_inverse=True)[1]


def _vertical_of_floor(patches: Patches, height: float) -> np.ndarray:
    """Over a whole storey, the lowest points here and there show the slope better than normals do."""
    order = patches.pos[:, 2].argsort()
    lowest = patches.pos[order[np.unique(_columns(patches, max(height, patches.size))[order], return_index=True)[1]]]
    for _ in range(2):
        lowest = lowest - lowest.mean(0)
        plan, rise = lowest[:, :2], lowest[:, 2]
        # The second term keeps a narrow direction as the normals have it, and leaves a wide one alone.
        spread, narrow = plan.T @ plan, len(plan) * max(height, patches.size) ** 2 / 4
        slope = np.linalg.solve(spread @ spread + narrow**2 * np.eye(2), spread @ plan.T @ rise)
        misfit = np.abs(rise - plan @ slope - np.median(rise - plan @ slope))
        lowest = lowest[misfit <= np.quantile(misfit, 0.7)]
    return np.append(-slope, 1) / math.hypot(*slope, 1)


def _bottom_lead(covers: _Ends) -> float:
    return math.log((covers[0] + _SLIGHT) / (covers[1] + _SLIGHT))
