"""The MLP that every point or edge shares."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from pgdet.errors import InputError, require_choice
from pgdet.nn.batch_norm import WeightedBatchNorm
from pgdet.ops import fused, fused_training
from pgdet.ops.fused_linear import linear
from pgdet.ops.kernels.jit import as_array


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

    def is_plain(self) -> bool:
        parts = is_plain(self, Block) and is_plain(self.linear) and is_plain(self.norm, WeightedBatchNorm)
        return parts and self.linear.weight.dtype == torch.float32

    def folded(self) -> fused.Affine:
        """The block in evaluation mode, with its norm folded in."""
        norm = self.norm
        scale = as_array(norm.weight) / np.sqrt(as_array(norm.running_var) + np.float32(norm.eps))
        center = as_array(norm.running_mean) - (0 if self.linear.bias is None else as_array(self.linear.bias))
        return fused.Affine(as_array(self.linear.weight), scale, as_array(norm.bias) - center * scale, relu=True)


class SharedMLP(torch.nn.Module):
    """Blocks of linear, batch norm and ReLU, applied to each row.

    On the CPU, fused kernels stand in for the blocks: in training, and in evaluation without
    gradients. They give way to torch where a hook waits on a block or one of its layers.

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
        if not (isinstance(channels, Sequence) and channels and all(isinstance(c, int) and c > 0 for c in channels)):
            raise InputError(f"channels must be a list of widths above 0, not {channels!r}")
        require_choice("bias", bias, (True, False))
        widths = itertools.pairwise([in_channels, *channels])
        self.blocks = torch.nn.ModuleList(Block(*pair, bias) for pair in widths)
        self.output = None if out_channels is None else torch.nn.Linear(channels[-1], out_channels)
        self.in_channels, self.out_channels = in_channels, out_channels or channels[-1]

    def __iter__(self) -> Iterator[Block]:
        return iter(self.blocks)  # type: ignore[arg-type]

    def forward(self, x: Tensor) -> Tensor:
        if self.fuses_inference(x):
            return fused.map_points(self.folded(), x)
        if self.fuses_training(x):
            rows, first = torch.arange(len(x)), next(iter(self)).linear
            hidden = linear(x, first.weight, first.bias, compact=True)
            x = self.train_and_pool(hidden, torch.ones_like(rows), rows, len(x))
            return x if self.output is None else linear(x, self.output.weight, self.output.bias)
        for block in self:
            x = block(x)
        return x if self.output is None else self.output(x)

    def fuses_inference(self, *inputs: Tensor) -> bool:
        """Whether :meth:`folded` may stand in for the layers."""
        return not torch.is_grad_enabled() and self._can_fuse(inputs) and not any(block.norm.training for block in self)

    def fuses_training(self, *inputs: Tensor) -> bool:
        """Whether :meth:`train_and_pool` may stand in for the blocks."""
        suited = (block.norm.training and fused_training.takes_width(block.norm.num_features) for block in self)
        return self._can_fuse(inputs) and all(map(len, inputs)) and all(suited)

    def folded(self) -> list[fused.Affine]:
        """The layers in evaluation mode, for :mod:`pgdet.ops.fused`."""
        layers = [block.folded() for block in self]
        if self.output is not None:
            layers.append(fused.Affine.plain(self.output.weight, self.output.bias))
        return layers

    def train_and_pool(self, first_linear: Tensor, repeats: Tensor, group: Tensor, group_count: int) -> Tensor:
        """The blocks in training mode, from the output of the first linear layer on, and then each group's max."""
        parameters = [
            fused_training.BlockParameters(b.linear.weight, b.linear.bias, b.norm.weight, b.norm.bias, b.norm.eps)
            for b in self
        ]
        parameters[0] = parameters[0]._replace(weight=None, bias=None)
        total = repeats.sum()
        out, statistics = fused_training.pooled_blocks(first_linear, parameters, repeats / total, group, group_count)
        for block, (mean, variance) in zip(self, statistics, strict=True):
            block.norm.track(mean, variance, total)
        return out

    def _can_fuse(self, inputs: tuple[Tensor, ...]) -> bool:
        plain = all(block.is_plain() for block in self) and (self.output is None or is_plain(self.output))
        return plain and fused.applies_to(*inputs)


def is_plain(module: torch.nn.Module, kind: type = torch.nn.Linear) -> bool:
    """Whether it may be passed by: the user has neither swapped it nor hooked into it."""
    return type(module) is kind and not (module._forward_hooks or module._forward_pre_hooks or module._backward_hooks)


def may_be_folded(mlp: torch.nn.Module, *inputs: Tensor) -> bool:
    """Whether an owner may run the MLP's folded layers within a kernel of its own, and never call it."""
    return is_plain(mlp, SharedMLP) and mlp.fuses_inference(*inputs)  # type: ignore[operator]
