"""Batch normalisation in which a row can stand for several."""

import torch
from torch import Tensor


class WeightedBatchNorm(torch.nn.BatchNorm1d):
    """Batch normalisation of (N, C) rows, where row ``n`` counts ``repeats[n]`` times in the statistics.

    Outputs, running statistics and gradients are those of repeating the rows, without the memory.
    """

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor

    def forward(self, input: Tensor, repeats: Tensor | None = None) -> Tensor:
        if repeats is None or not self.training or len(input) == 0:
            return super().forward(input)
        with torch.autocast(input.device.type, enabled=False):
            x, total = input.to(self.weight.dtype), repeats.sum()
            share = repeats.to(x.dtype) / total
            mean = share @ x
            centered = x - mean
            variance = share @ centered.square()
            self.track(mean, variance, total)
            return torch.addcmul(self.bias, centered, self.weight * (variance + self.eps).rsqrt())

    @torch.no_grad()
    def track(self, mean: Tensor, variance: Tensor, total: Tensor) -> None:
        """Move the running statistics towards those of a batch of ``total`` rows."""
        self.num_batches_tracked += 1
        momentum = 1 / float(self.num_batches_tracked) if self.momentum is None else self.momentum
        self.running_mean.lerp_(mean, momentum)
        self.running_var.lerp_(variance * total / (total - 1).clamp(min=1), momentum)
