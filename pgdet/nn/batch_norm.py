"""Batch normalisation in which a row can stand for several."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class WeightedBatchNorm(torch.nn.BatchNorm1d):
    """Batch normalisation of (N, C) rows, where row ``n`` counts ``repeats[n]`` times in the statistics.

    Outputs, running statistics and gradients are those of repeating the rows, without the memory.
    """

    def forward(self, input: Tensor, repeats: Tensor | None = None) -> Tensor:
        if repeats is None or not self.training or len(input) == 0:
            return super().forward(input)
        assert self.running_mean is not None and self.running_var is not None
        assert self.num_batches_tracked is not None

        with torch.autocast(input.device.type, enabled=False):
            x, repeats = input.to(self.weight.dtype), repeats.to(self.weight.dtype)
            total = repeats.sum()
            out, mean, variance = _Normalize.apply(x, repeats / total, self.weight, self.bias, self.eps)
        self.num_batches_tracked += 1
        momentum = 1 / float(self.num_batches_tracked) if self.momentum is None else self.momentum
        self.running_mean.lerp_(mean, momentum)
        self.running_var.lerp_(variance * total / (total - 1).clamp(min=1), momentum)
        return out


class _Normalize(torch.autograd.Function):
    """Autograd would keep three copies of the rows and make twice the passes over them."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, share: Tensor, weight: Tensor, bias: Tensor, eps: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        mean = share @ x
        scratch = x - mean
        variance = share @ scratch.square_()
        inverse_std = (variance + eps).rsqrt()
        scale = weight * inverse_std
        ctx.save_for_backward(x, share, mean, inverse_std, scale)
        ctx.mark_non_differentiable(mean, variance)
        return torch.addcmul(bias - mean * scale, x, scale, out=scratch), mean, variance

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        x, share, mean, inverse_std, scale = ctx.saved_tensors
        scratch = grad * x
        grad_bias = grad.sum(0)
        grad_weight = (scratch.sum(0) - mean * grad_bias) * inverse_std
        # Through the statistics each row gets its share of an affine function of itself.
        slope = -scale * grad_weight * inverse_std
        torch.addcmul(-scale * grad_bias - mean * slope, x, slope, out=scratch)
        return scratch.mul_(share.unsqueeze(1)).addcmul_(grad, scale), None, grad_weight, grad_bias, None
