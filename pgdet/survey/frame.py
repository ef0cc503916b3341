"""Settling a scan's up axis, unit and tilt."""

import dataclasses
import math

import numpy as np

from pgdet.errors import require_choice
from pgdet.survey.orientation import UNNOTICED_TURN, UPRIGHT_AXES, tipping
from pgdet.survey.patches import Patches
from pgdet.survey.storey import METRES_PER_UNIT, Storey
from pgdet.survey.up_axis import UnsettledFrameError, settle_up

_UNNOTICED_DROP = 0.5  # metres from one end of a storey to the other


@dataclasses.dataclass(frozen=True)
class Frame:
    """How a scan is stored."""

    up: str
    unit: str
    vertical: tuple[float, ...] = (0, 0, 1)  # the true one, in the frame that has `up` as +z
    up_assumed: bool = False
    unit_assumed: bool = False

    @property
    def metres(self) -> float:
        return METRES_PER_UNIT[self.unit]

    @property
    def axes(self) -> np.ndarray:
        """The upright frame's x, y and z as columns, in the scan's axes."""
        return UPRIGHT_AXES[self.up] @ tipping(np.array(self.vertical))

    def to_scan(self, pivot: np.ndarray) -> np.ndarray:
        """The 4 x 4 matrix from upright metres to the scan. Levelling does not move its point ``pivot``."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.axes / self.metres
        if self.vertical != Frame.vertical:
            matrix[:3, 3] = pivot - self.axes @ (pivot @ UPRIGHT_AXES[self.up])
        return matrix

    def __str__(self) -> str:
        tilt = math.degrees(math.acos(self.vertical[2]))
        words = f"{self.up} up{' (assumed)' * self.up_assumed}, in {self.unit}{' (assumed)' * self.unit_assumed}"
        return words + f", levelled by {tilt:.2g} degrees" * (tilt > 0)


def spelt_out(up: str | None, unit: str | None) -> tuple[str | None, str | None]:
    """Users' words for an axis and a unit, as :class:`Frame` takes them."""
    up, unit = up.lower().lstrip("+") if up else None, unit.lower() if unit else None
    require_choice("up", up or "z", tuple(UPRIGHT_AXES))
    require_choice("unit", unit or "m", tuple(METRES_PER_UNIT))
    return up, unit


def settle_frame(pos: np.ndarray, up: str | None, unit: str | None) -> tuple[Frame, Patches]:
    """Take what is given, and settle the rest from the points. Also returns their patches, with ``up`` as +z."""
    assumed, storey = (up is None, unit is None), None
    patches = Patches.of(pos, None if up in (None, "z") else UPRIGHT_AXES[str(up)])
    if up is None:
        up, storey = settle_up(pos, patches, unit)
        if up != "z":  # Cut afresh, so that the result does not depend on how the axes were stored.
            patches, storey = Patches.of(pos, UPRIGHT_AXES[up]), None
    if not len(patches):
        if unit is None:
            raise UnsettledFrameError("the points form no surfaces to show a room's height. Give --unit")
        return Frame(up, unit), patches

    storey = storey or Storey.of(patches, "z")
    if (unit := unit or storey.unit) is None:
        raise UnsettledFrameError(
            f"with {up} up the scan is {storey.height:.3g} high, which does not settle its unit. "
            f"Give --unit ({', '.join(METRES_PER_UNIT)}){', and --up if that is wrong' * assumed[0]}"
        )
    vertical, metres_long = Frame.vertical, max(storey.length * METRES_PER_UNIT[unit], 1)
    if storey.vertical is not None and storey.vertical[2] < math.cos(
        min(UNNOTICED_TURN, _UNNOTICED_DROP / metres_long)
    ):
        x, y = storey.vertical[:2].round(3).tolist()
        vertical = x, y, math.sqrt(1 - x * x - y * y)
    return Frame(up, unit, vertical, *assumed), patches
