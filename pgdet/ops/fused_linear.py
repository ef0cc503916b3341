"""A linear layer on the CPU, with gradients. torch's own reaches half the rate on some processors, and a tenth of it
for the few inputs of a first layer."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from pgdet.ops.fused import NO_TERM, Affine, as_bits, even_cuts, from_bits, packed, term_of, working_type
from pgdet.ops.kernels import mlp
from pgdet.ops.kernels.jit import as_array
from pgdet.ops.kernels.tiles import ROWS, aligned_empty, padded


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    term: Tensor | None = None,
    sources: Tensor | None = None,
    compact: bool = False,
) -> Tensor:
    """``x @ weight.T + bias + term[sources]``, for tensors that the fused kernels apply to.

    The result is float32 or, if ``compact``, of the kernels' working type.
    """
    if x.size(1) != weight.size(1):
        raise ValueError(f"the layer takes {weight.size(1)} channels, but got {x.size(1)}")
    if term is not None:
        term = torch.nn.functional.pad(term, (0, padded(len(weight)) - len(weight)))
    return _Linear.apply(x.float(), weight, bias, term, sources, compact)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Any, term: Any, sources: Any, compact: bool) -> Tensor:
        added = NO_TERM if term is None else term_of(as_array(term), as_array(sources))
        ctx.dtype, ctx.term_shape, ctx.sources = working_type(), added[0].shape, added[1].ravel()
        out = aligned_empty(len(x), len(weight), dtype=ctx.dtype if compact else np.float32)
        mlp.map_rows(packed([Affine.plain(weight, bias)], ctx.dtype), as_array(x), added, even_cuts(len(x)), out)
        ctx.save_for_backward(x, weight)
        return from_bits(out)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, out_gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), gradient, cuts = ctx.saved_tensors, as_bits(out_gradient), even_cuts(len(out_gradient))
        (outputs, inputs), threads, of_x = weight.shape, len(cuts) - 1, None
        if ctx.needs_input_grad[0]:
            of_x = aligned_empty(*x.shape)
            mlp.map_rows(packed([Affine.plain(weight.T)], ctx.dtype), gradient, NO_TERM, cuts, of_x)
        by_thread = np.zeros((threads, (inputs // ROWS + 1) * ROWS, padded(outputs)), np.float32)
        of_term = np.zeros((threads, *ctx.term_shape), np.float32)
        mlp.linear_gradients(as_array(x), gradient, ctx.sources, cuts, np.empty(0, ctx.dtype), by_thread, of_term)
        total = by_thread[:, : inputs + 1, :outputs].sum(0)
        results = of_x, total[:-1].T, total[-1], of_term.sum(0) if threads > 1 else of_term[0], None, None
        pairs = zip(results, ctx.needs_input_grad, strict=True)
        return tuple(torch.from_numpy(result) if needed else None for result, needed in pairs)
