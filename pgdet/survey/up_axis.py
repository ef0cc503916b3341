"""Choosing the axis that points up, or declining to."""

import numpy as np

from pgdet.errors import InputError
from pgdet.survey.patches import Patches
from pgdet.survey.storey import UPRIGHT, Storey

_AXES = "zyx"
# In points of `Storey.likeness`: how far the best axis must lead, and what counts against a rare one.
_LEAD, _RARE = 0.85, 2.5
_UPSIDE_DOWN = -1.5  # in points of `Storey.uprightness`
_LEAST_FLAT_SHARE = 0.15
_LOOKS = 5  # samples of the points, where one does not decide clearly


class UnsettledFrameError(InputError):
    """The points do not show the up axis or the unit."""


def settle_up(pos: np.ndarray, patches: Patches, unit: str | None) -> tuple[str, Storey]:
    """The axis, and what the ``patches`` of these points look like along its positive direction."""
    if not patches.areas @ patches.flat > _LEAST_FLAT_SHARE * patches.areas.sum():
        raise UnsettledFrameError("the points form no surfaces to show a floor. Give --up and --unit")
    views = [[Storey.of(patches, axis) for axis in _AXES]]
    best, second, spare, uprightness = _judge(views, unit)
    if spare < 1 or uprightness < 0:
        others = (Patches.of(pos, seed=seed) for seed in range(1, _LOOKS))
        views += [[Storey.of(each, axis) for axis in _AXES] for each in others if len(each)]
        best, second, spare, uprightness = _judge(views, unit)

    axis, storey = _AXES[best], views[0][best]
    if storey.vertical is None:
        raise UnsettledFrameError("no level surfaces show which way is up. Give --up")
    if spare < 0 or _UPSIDE_DOWN < uprightness < UPRIGHT:
        rival = _AXES[second] if spare < 0 else f"-{axis}"
        raise UnsettledFrameError(f"the points do not settle whether {axis} or {rival} is up. Give --up")
    return (axis if uprightness > _UPSIDE_DOWN else f"-{axis}"), storey


def _judge(views: list[list[Storey]], unit: str | None) -> tuple[int, int, float, float]:
    """The best two axes, by how much the first leads beyond what it must, and its uprightness."""
    measures = [
        [(each.likeness(unit), each.uprightness, each.uprightness < UPRIGHT) for each in view] for view in views
    ]
    likeness, uprightness, flipped = np.mean(measures, axis=0).T
    likeness[_AXES.index("x")] -= _RARE
    scores = likeness - _RARE * flipped
    best, second, _ = (-scores).argsort().tolist()
    # A closed box is a room on any side, if it is about as high that way.
    rival = views[0][second]
    boxed = _AXES[best] != "z" and min(rival.plane_cover) > 0.6 and rival.height < 1.4 * views[0][best].height
    spare = min(scores[best] - scores[second] - _LEAD - 1.5 * boxed, likeness[best] - likeness[second] + 1)
    return best, second, spare, uprightness[best]
