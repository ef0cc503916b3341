"""Training on the CPU for stacks of linear, batch norm and ReLU, with a max over groups of rows after them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from pgdet.ops.fused import Affine, as_bits, even_cuts, from_bits, packed
from pgdet.ops.kernels import mlp_training as kernels
from pgdet.ops.kernels.jit import as_array
from pgdet.ops.kernels.mlp_training import LANES, OFFSET, SCALE, SHIFT, SLOPE
from pgdet.ops.kernels.tiles import ROWS, aligned_empty, padded
from pgdet.ops.ragged import group_ptr


class BlockParameters(NamedTuple):
    weight: Tensor | None  # of the linear layer; the first block's has been applied already
    bias: Tensor | None
    norm_weight: Tensor
    norm_bias: Tensor
    eps: float


def takes_width(width: int) -> bool:
    return width % LANES == 0


def pooled_blocks(
    z: Tensor, blocks: Sequence[BlockParameters], share: Tensor, group: Tensor, group_count: int
) -> tuple[Tensor, list[Tensor]]:
    """Finish the first block on its linear layer's output ``z`` (N, C), run the others, and take each group's max.

    ``z`` is of the kernels' working type, and so are the products and what is kept for the backward pass.
    ``share`` (N,) weighs the rows in the batch statistics and sums to 1. ``group`` (N,) is sorted.
    Returns the (group_count, C') result, and each norm's batch mean and variance as (2, channels).
    """
    width = z.size(1)
    for block in blocks:  # The kernels check no index.
        if (width, len(block.norm_bias)) != ((width, width) if block.weight is None else block.weight.shape[::-1]):
            raise ValueError(f"a block of {len(block.norm_bias)} channels does not fit the {width} before it")
        width = len(block.norm_bias)
    out, *statistics = _PooledBlocks.apply(z, share, group, group_count, *(part for block in blocks for part in block))
    return out, statistics


class _PooledBlocks(torch.autograd.Function):
    @staticmethod
    @np.errstate(all="ignore")  # Like torch, pass NaN on in silence.
    def forward(ctx: Any, z: Tensor, share: Tensor, group: Tensor, count: int, *parts: Any) -> tuple[Tensor, ...]:
        size = len(BlockParameters._fields)
        blocks = [BlockParameters(*parts[start : start + size]) for start in range(0, len(parts), size)]
        shares, cuts = as_array(share), even_cuts(len(z))
        zs, moments = [as_bits(z)], []
        dtype = zs[0].dtype
        terms: list[np.ndarray] = []
        for block in blocks:
            sums = np.zeros((len(cuts) - 1, 2, len(block.norm_bias)))
            if block.weight is None:
                kernels.moments(zs[0], shares, cuts, sums)
            else:
                zs.append(aligned_empty(len(z), len(block.weight), dtype=dtype))
                kernels.forward(zs[-2], terms[-1], _panels(block.weight, block.bias, dtype), shares, cuts, zs[-1], sums)
            mean, mean_square = sums.sum(0)
            moments.append(np.stack([mean, np.maximum(mean_square - mean**2, 0)]))
            terms.append(np.empty((4, len(mean)), np.float32))
            terms[-1][SCALE] = as_array(block.norm_weight) / np.sqrt(moments[-1][1] + block.eps)
            terms[-1][SHIFT] = as_array(block.norm_bias) - mean * terms[-1][SCALE]

        ptr = group_ptr(group, count)
        out, winner, winning_z = (torch.from_numpy(aligned_empty(count, zs[-1].shape[1])) for _ in range(3))
        kernels.pool(zs[-1], terms[-1], ptr.numpy(), out.numpy(), winner.numpy(), winning_z.numpy())
        places = torch.stack([group, torch.arange(len(group)) - ptr[group]], dim=1)

        # Saved as tensors, so that autograd frees them after the backward pass and notices changed weights.
        weights = [block.weight for block in blocks[1:]]
        ctx.save_for_backward(share, places, winner, winning_z, z, *map(from_bits, zs[1:]), *weights)
        ctx.terms, ctx.moments = terms, moments
        ctx.settings = [(block.bias is not None, block.eps) for block in blocks]
        statistics = [torch.from_numpy(pair).float() for pair in moments]
        ctx.mark_non_differentiable(*statistics)
        return out, *statistics

    @staticmethod
    @once_differentiable
    @np.errstate(all="ignore")
    def backward(ctx: Any, out_gradient: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        share, places, winner, winning_z, *saved = ctx.saved_tensors
        zs, weights = [as_bits(z) for z in saved[: len(ctx.terms)]], saved[len(ctx.terms) :]
        shares, cuts = as_array(share), even_cuts(len(share))
        out_gradient = out_gradient * (winner >= 0)
        gradient = as_array(out_gradient), winner.numpy(), places.numpy()
        total, with_z = out_gradient.sum(0).double().numpy(), (out_gradient * winning_z).sum(0).double().numpy()

        results: list[np.ndarray | None] = []
        for block in reversed(range(len(zs))):
            (mean, variance), terms, (has_bias, eps) = ctx.moments[block], ctx.terms[block], ctx.settings[block]
            inverse_std = 1 / np.sqrt(variance + eps)
            norm_weight_gradient = (with_z - mean * total) * inverse_std
            terms[SLOPE] = -terms[SCALE] * norm_weight_gradient * inverse_std
            terms[OFFSET] = -terms[SCALE] * total - mean * terms[SLOPE]
            results[:0] = [norm_weight_gradient, total, None]

            own = gradient, zs[block], terms, shares
            out = aligned_empty(*zs[max(block - 1, 0)].shape, dtype=zs[0].dtype)
            if block == 0:
                kernels.backward_first(*own, cuts, out)
                results[:0] = [None] * 5  # for the shares, groups and their count, and this block's weight and bias
                continue
            outputs, inputs = weights[block - 1].shape
            by_thread = np.zeros((len(cuts) - 1, -(-outputs // ROWS) * ROWS, padded(inputs)), np.float32)
            sums = np.zeros((len(cuts) - 1, 2, inputs))
            before = _panels(weights[block - 1].T, None, out.dtype), zs[block - 1], ctx.terms[block - 1]
            kernels.backward(*own, *before, cuts, by_thread, out, sums)
            # The norm removes the mean, so a bias before it has no gradient.
            results[:0] = [by_thread[:, :outputs, :inputs].sum(0), np.zeros(outputs) if has_bias else None]
            gradient, (total, with_z) = (out, gradient[1][:0], gradient[2][:0]), sums.sum(0)
        return from_bits(out), *(None if result is None else torch.from_numpy(result).float() for result in results)


def _panels(weight: Tensor, bias: Tensor | None, dtype: Any) -> np.ndarray:
    return packed([Affine.plain(weight, bias)], dtype)[0]
