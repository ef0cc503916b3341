"""Foreground-biased sampling as a level's sampler, with its loss."""

from collections.abc import Sequence

import gin
import torch
from torch import Tensor

from pgdet.errors import InputError, require_choice, require_count
from pgdet.models.losses import Losses, balanced_loss
from pgdet.models.records import Points, Truth
from pgdet.nn import ForegroundSampling
from pgdet.wiring import part


@part("in_channels", "centers", "in_points")
class ForegroundSampler(torch.nn.Module):
    """:class:`pgdet.nn.ForegroundSampling` for a level that takes ``centers`` of ``in_points`` points.

    Args:
        foreground: How many points count as foreground. By default just as many as are sampled from it.
        foreground_centers: By default seven eighths of the level's centres.
        labels: A point is foreground if it has an object's ``"instances"`` label, or if it lies in one of the
            ``"boxes"``. Data without instance labels always uses the boxes.
        balance: How much a background and a foreground point count in the loss.
    """

    def __init__(
        self,
        in_channels: int,
        centers: int,
        in_points: int | None,
        channels: Sequence[int] = gin.REQUIRED,
        foreground: int | None = None,
        foreground_centers: int | None = None,
        use_positions: bool = False,
        labels: str = "instances",
        balance: tuple[float, float] = (0.2, 0.8),
        weight: float = 3.0,
    ) -> None:
        super().__init__()
        require_choice("ForegroundSampler.labels", labels, ("instances", "boxes"))
        front = centers * 7 // 8 if foreground_centers is None else foreground_centers
        foreground = front if foreground is None else foreground
        require_count("ForegroundSampler", foreground_centers=front, foreground=foreground)
        if front > centers:
            raise InputError(
                f"ForegroundSampler.foreground_centers = {front} is more than the level's {centers} centres"
            )
        if in_points is not None and foreground + centers - front > in_points:
            raise InputError(
                f"ForegroundSampler.foreground = {foreground} and {centers - front} background centres "
                f"are more than the {in_points} points before the level"
            )
        self.layer = ForegroundSampling(in_channels, channels, foreground, front, centers - front, use_positions)
        self.by_boxes, self.balance, self.weight = labels == "boxes", tuple(map(float, balance)), float(weight)

    def forward(self, points: Points) -> tuple[Tensor, Points]:
        """The rows picked, and all points with their logits as features."""
        rows, logits = self.layer(points.x, points.pos, points.batch)
        return rows, points.with_features(logits)

    def loss(self, scored: Points, truth: Truth) -> Losses:
        on_object = truth.objects_of(scored, self.by_boxes) >= 0
        return {"foreground": self.weight * balanced_loss(scored.x, on_object, self.balance)}
