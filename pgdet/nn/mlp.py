"""The MLP that every point or edge shares."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pgdet.errors import InputError
from pgdet.nn.batch_norm import WeightedBatchNorm
from pgdet.ops import fused


class Block(torch.nn.Module):
    """Linear, batch norm, ReLU."""

    def __init__(self, in_channels: int, out_channels: int, bias: bool) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(in_channels, out_channels, bias=bias)
        self.norm = WeightedBatchNorm(out_channels)
        if not bias:
            torch.nn.init.kaiming_normal_(self.linear.weight)

    def forward(self, x: Tensor, repeats: Tensor | None = None) -> Tensor:
        return self.activate(self.linear(x), repeats)

    def activate(self, x: Tensor, repeats: Tensor | None = None) -> Tensor:
        """All that follows the linear map."""
        return self.norm(x, repeats).relu_()

    def folded(self) -> fused.Affine:
        """The block in evaluation mode, with its norm folded in."""
        norm = self.norm
        scale = _array(norm.weight) / np.sqrt(_array(norm.running_var) + np.float32(norm.eps))
        center = _array(norm.running_mean) - (0 if self.linear.bias is None else _array(self.linear.bias))
        return fused.Affine(_array(self.linear.weight), scale, _array(norm.bias) - center * scale, relu=True)


class SharedMLP(torch.nn.Module):
    """Blocks of linear, batch norm and ReLU, applied to each row.

    Args:
        in_channels: Width of the input.
        channels: Width after each block.
        out_channels: If given, a plain linear layer to this width follows the blocks.
        bias: Whether the blocks' linear layers have a bias. As in VoteNet, those without start from He's
            normal distribution, and the others from PyTorch's default.

    Shapes:
        ``x`` (N, in_channels) to (N, out_channels).
    """

    def __init__(
        self, in_channels: int, channels: Sequence[int], out_channels: int | None = None, bias: bool = False
    ) -> None:
        super().__init__()
        if not (
            isinstance(channels, Sequence)
            and channels
            and all(isinstance(c, int) and c > 0 for c in channels)
        ):
            raise InputError(f"channels must be a list of widths above 0, not {channels!r}")
        widths = itertools.pairwise([in_channels, *channels])
        self.blocks = torch.nn.ModuleList(Block(*pair, bias) for pair in widths)
        self.output = None if out_channels is None else torch.nn.Linear(channels[-1], out_channels)
        self.in_channels, self.out_channels = in_channels, out_channels or channels[-1]

    def forward(self, x: Tensor) -> Tensor:
        if self.can_fuse(x):
            return fused.map_points(self.folded(), x)
        for block in self.blocks:
            x = block(x)
        return x if self.output is None else self.output(x)

    def can_fuse(self, *inputs: Tensor) -> bool:
        """Whether :meth:`folded` may replace the modules. It may not where a hook waits on one of them."""
        for block in self.blocks:
            parts = block, block.linear, block.norm, self.output or block
            if block.norm.training or any(part._forward_hooks or part._forward_pre_hooks for part in parts):
                return False
        return fused.applies_to(*inputs, block.linear.weight)

    def folded(self) -> list[fused.Affine]:
        """The layers in evaluation mode, for :mod:`pgdet.ops.fused`."""
        layers = [block.folded() for block in self.blocks]
        if self.output is not None:
            bias = _array(self.output.bias)
            layers.append(fused.Affine(_array(self.output.weight), np.ones_like(bias), bias, relu=False))
        return layers


def _array(tensor: Tensor | None) -> np.ndarray:
    assert tensor is not None
    return tensor.detach().numpy()
