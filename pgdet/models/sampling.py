"""Foreground-biased sampling as a level's sampler, with its loss."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pgdet.errors import InputError, require_choice, require_count
from pgdet.models.losses import Losses, as_balance, balanced_loss
from pgdet.models.records import Points, Truth
from pgdet.nn import ForegroundSampling
from pgdet.wiring import part


@part("in_channels", "centers", "in_points")
class ForegroundSampler(torch.nn.Module):
    """:class:`pgdet.nn.ForegroundSampling` for a level that takes ``centers`` of ``in_points`` points.

    Args:
        channels: Hidden widths. By default RBGNet's: the input's, 256 and 256.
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
        channels: Sequence[int] | None = None,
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
        self.least_points = foreground + centers - front
        if in_points is not None:
            self.require_points(in_points)
        hidden = (in_channels, 256, 256) if channels is None else channels
        self.layer = ForegroundSampling(in_channels, hidden, foreground, front, centers - front, use_positions)
        self.by_boxes, self.weight = labels == "boxes", float(weight)
        self.balance = as_balance("ForegroundSampler.balance", balance)

    def require_points(self, count: int) -> None:
        if self.least_points > count:
            raise InputError(
                f"ForegroundSampler.foreground and the background centres make {self.least_points}, "
                f"which is more than the {count} points before the level"
            )

    def forward(self, points: Points) -> tuple[Tensor, Points]:
        """The rows picked, and all points with their logits as features."""
        rows, logits = self.layer(points.x, points.pos, points.batch)
        return rows, points.with_features(logits)

    def loss(self, scored: Points, truth: Truth) -> Losses:
        on_object = truth.objects_of(scored, self.by_boxes) >= 0
        return {"foreground": self.weight * balanced_loss(scored.x, on_object, self.balance)}


def require_input_points(model: torch.nn.Module, count: int) -> None:
    """Refuse a sampler that needs more points than the model is given. The first level cannot tell by itself."""
    for module in model.modules():
        if isinstance(module, ForegroundSampler):
            module.require_points(count)
