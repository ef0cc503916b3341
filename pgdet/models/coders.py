"""How a head's outputs stand for a yaw and a size. Each coder owns its decoding and its loss."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, smooth_l1_loss

from pgdet.boxes import wrap_angle
from pgdet.errors import require_count, require_positive
from pgdet.models.classes import ObjectClasses
from pgdet.models.losses import Losses, mean_loss
from pgdet.wiring import part


@part()
class HeadingBins(torch.nn.Module):
    """A yaw as one of ``count`` bins, and a residual in half bins. With one bin, boxes are axis-aligned.

    The outputs are the bins' logits and then their residuals. ``beta`` is where the residual's loss turns linear.
    """

    def __init__(
        self, count: int = 1, bin_weight: float = 1.0, residual_weight: float = 10.0, beta: float = 1.0
    ) -> None:
        super().__init__()
        require_count("HeadingBins", count=count)
        require_positive("HeadingBins", beta=beta)
        self.beta = beta
        self.count, self.channels = count, 2 * count
        self.bin_weight, self.residual_weight = float(bin_weight), float(residual_weight)

    def decode(self, raw: Tensor) -> Tensor:
        if self.count == 1:
            return raw.new_zeros(len(raw))
        logits, residuals = raw.chunk(2, dim=1)
        chosen = logits.argmax(1)
        return wrap_angle((chosen + _pick(residuals, chosen) / 2) * (math.tau / self.count))

    def loss(self, raw: Tensor, yaw: Tensor) -> Losses:
        logits, residuals = raw.chunk(2, dim=1)
        in_bins = yaw * (self.count / math.tau)
        nearest = in_bins.round()
        true_bin = nearest.long() % self.count
        errors = smooth_l1_loss(_pick(residuals, true_bin), 2 * (in_bins - nearest), reduction="none", beta=self.beta)
        return {
            "heading_bin": self.bin_weight * mean_loss(cross_entropy(logits, true_bin, reduction="none")),
            "heading_residual": self.residual_weight * mean_loss(errors),
        }


@part("classes")
class SizeClusters(torch.nn.Module):
    """A size as one class's mean size, and a residual relative to it.

    The outputs are the clusters' logits and then three residuals for each.
    """

    mean_sizes: Tensor

    def __init__(self, classes: ObjectClasses, cluster_weight: float = 1.0, residual_weight: float = 10.0) -> None:
        super().__init__()
        self.register_buffer("mean_sizes", torch.tensor(classes.mean_sizes, dtype=torch.float32), persistent=False)
        self.channels = 4 * len(classes)
        self.cluster_weight, self.residual_weight = float(cluster_weight), float(residual_weight)

    def rows(self, names: Sequence[str]) -> list[tuple[str, str]]:
        return [(name, "size") for name in names] + [(name, f"size {axis}") for name in names for axis in "xyz"]

    def decode(self, raw: Tensor, labels: Tensor | None = None) -> Tensor:
        """The size from the likeliest cluster or, for a loss, from that of the true class."""
        logits, residuals = self._split(raw)
        chosen = logits.argmax(1) if labels is None else labels
        return self.mean_sizes[chosen] * (1 + _pick(residuals, chosen))

    def loss(self, raw: Tensor, sizes: Tensor, labels: Tensor) -> Losses:
        logits, residuals = self._split(raw)
        errors = smooth_l1_loss(_pick(residuals, labels), sizes / self.mean_sizes[labels] - 1, reduction="none")
        return {
            "size_cluster": self.cluster_weight * mean_loss(cross_entropy(logits, labels, reduction="none")),
            "size_residual": self.residual_weight * mean_loss(errors.mean(1)),
        }

    def _split(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        count = len(self.mean_sizes)
        return raw[:, :count], raw[:, count:].unflatten(1, (count, 3))


@part("classes")
class DirectSizes(torch.nn.Module):
    """A size as its three logarithms, as in RBGNet. The loss is on metres, and turns linear at ``beta``."""

    channels = 3

    def __init__(self, classes: ObjectClasses, weight: float = 10 / 9, beta: float = 1 / 16) -> None:
        super().__init__()
        require_positive("DirectSizes", beta=beta)
        self.weight, self.beta = float(weight), beta

    def rows(self, names: Sequence[str]) -> list[tuple[str, str]]:
        return [("size", axis) for axis in "xyz"]

    def decode(self, raw: Tensor, labels: Tensor | None = None) -> Tensor:
        return raw.exp()

    def loss(self, raw: Tensor, sizes: Tensor, labels: Tensor) -> Losses:
        return {
            "size": self.weight * mean_loss(smooth_l1_loss(raw.exp(), sizes, reduction="none", beta=self.beta).sum(1))
        }


def _pick(options: Tensor, chosen: Tensor) -> Tensor:
    return options[torch.arange(len(chosen), device=chosen.device), chosen]
