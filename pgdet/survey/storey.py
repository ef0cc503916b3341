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
_USUAL_HEIGHT = 2.4  # metres

_Ends = tuple[float, float]  # for the bottom and for the top


@dataclasses.dataclass(frozen=True)
class Storey:
    """Lengths are in the scan's unit. A cover is a share of the footprint."""

    vertical: np.ndarray | None  # about the axis, which is +z here; None if no surface is level
    height: float
    breadth: float  # the geometric mean of length and width
    wall_share: float  # of the area
    plane_cover: _Ends  # by level surfaces at the very end
    plane_share: _Ends  # of the area there that is level
    shelf_cover: _Ends  # by anything but walls, in the part next to that end
    clutter_cover: _Ends  # by rough things there

    @classmethod
    def of(cls, patches: Patches, up: str) -> "Storey":
        patches = patches.seen_along(UPRIGHT_AXES[up])
        if (vertical := vertical_near(patches, np.array([0.0, 0, 1]))) is not None:
            patches = patches.seen_along(tipping(vertical))
        patches = patches.seen_along(yawing(wall_yaw(patches)))
        (floor, top), sides = patches.span(2), [np.ptp(patches.span(axis)) for axis in (0, 1)]
        height, breadth = max(top - floor, 1e-3 * patches.size), max(math.sqrt(math.prod(sides)), patches.size)

        rise, facing = (patches.pos[:, 2] - floor) / height, np.abs(patches.normals[:, 2])
        slab = min(0.7 * patches.size / height, 0.15)
        ends = rise < slab, rise > 1 - slab
        parts = ~ends[0] & (rise < 0.4), ~ends[1] & (rise > 0.6)
        cells = np.floor((patches.pos[:, :2] - patches.pos[0, :2]) / (1.5 * patches.size)) @ (1, 2**20)
        columns = np.unique(cells, return_inverse=True)[1]

        def covers(kind: np.ndarray, places: tuple[np.ndarray, np.ndarray]) -> _Ends:
            bottom, top = (np.bincount(columns, kind & place).astype(bool).mean() for place in places)
            return bottom, top

        level = facing > 0.9
        bottom, top = (patches.areas @ (level & end) / max(patches.areas @ end, 1e-9) for end in ends)
        return cls(
            vertical,
            height,
            breadth,
            wall_share=patches.areas @ (patches.flat & (facing < 0.3)) / patches.areas.sum(),
            plane_cover=covers(level, ends),
            plane_share=(bottom, top),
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
        """Either way up, a storey is wider than high, ends in a plane, and is cluttered there and empty further off."""
        unit = unit or self.unit
        least_height = _USUAL_HEIGHT / METRES_PER_UNIT[unit] if unit else 0
        flatness = min(max(math.log(self.breadth / max(self.height, least_height)), -1), 1.5)
        clutter = _bottom_lead(self.clutter_cover)
        sides = [
            2.5 * self.plane_share[end] + 1.25 * sign * clutter - 0.5 * math.log(self.shelf_cover[1 - end] + _SLIGHT)
            for end, sign in enumerate([1, -1])
        ]
        # Walls that are turned against the axes would pass for a tilted floor.
        tilt = 30 if self.vertical is None else math.degrees(math.acos(min(self.vertical[2], 1)))
        return 3.5 * flatness + 2.5 * max(self.plane_cover) + max(sides) - tilt / 10 - 2.0 * (unit is None)


def _bottom_lead(covers: _Ends) -> float:
    return math.log((covers[0] + _SLIGHT) / (covers[1] + _SLIGHT))
