"""Inference on the CPU for stacks of affine layers, on points and on edges."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pgdet.ops.kernels import mlp
from pgdet.ops.kernels.jit import as_array
from pgdet.ops.kernels.tiles import HAS_BFLOAT16, aligned_empty, pack, padded, panel_lines

# With fewer feature channels, multiplying them on every edge is cheaper than fetching a product.
WIDE_FEATURES = 16
_NOTHING = np.empty((0, 0), np.float32)
NO_TERM = _NOTHING, np.empty((0, 1), np.int64), _NOTHING


class Affine(NamedTuple):
    """The layer ``scale * (weight @ x) + bias``, then a ReLU if asked for."""

    weight: np.ndarray  # (outputs, inputs)
    scale: np.ndarray  # (outputs,)
    bias: np.ndarray  # (outputs,)
    relu: bool

    @classmethod
    def plain(cls, weight: Tensor, bias: Tensor | None = None) -> "Affine":
        """A linear layer with nothing after it."""
        ones = np.ones(len(weight), np.float32)
        offsets = 0 * ones if bias is None else as_array(bias, torch.float32)
        return cls(as_array(weight, torch.float32), ones, offsets, relu=False)


def applies_to(*tensors: Tensor) -> bool:
    """Whether the fused kernels may stand in for torch, which they do on the CPU, in float32 or bfloat16 autocast."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return False
    kinds: tuple[torch.dtype, ...] = (torch.float32,)
    if torch.is_autocast_enabled("cpu"):
        kinds = (torch.float32, torch.bfloat16) * (torch.get_autocast_dtype("cpu") == torch.bfloat16)
    return all(tensor.is_cpu and tensor.dtype in kinds and tensor.dim() == 2 for tensor in tensors)


def working_type() -> type:
    """That of tiles. Where the processor has no bfloat16, float32 is the faster."""
    return np.int16 if HAS_BFLOAT16 and torch.is_autocast_enabled("cpu") else np.float32


def as_bits(tensor: Tensor) -> np.ndarray:
    """As :func:`as_array`, with int16 for bfloat16."""
    return as_array(tensor.detach().view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor)


def from_bits(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).view(torch.bfloat16 if array.dtype == np.int16 else torch.float32)


def map_points(layers: Sequence[Affine], x: Tensor) -> Tensor:
    """The layers applied to each row of ``x`` (N, inputs)."""
    _check_inputs(layers, x.size(1))
    return torch.from_numpy(_map_rows(layers, as_array(x, torch.float32), len(layers[-1].weight)))


def interpolate_points(layers: Sequence[Affine], x: Tensor, sources: Tensor, weights: Tensor, skip: Tensor) -> Tensor:
    """The layers applied to each row of ``[weighted sum of x[sources], skip]``, for (M, k) sources and weights."""
    _check_inputs(layers, x.size(1) + skip.size(1))
    table, layers = _taken_once(layers, x, slice(x.size(1)), slice(x.size(1), None))
    term = table, as_array(sources), as_array(weights, torch.float32)
    return torch.from_numpy(_map_rows(layers, as_array(skip, torch.float32), len(layers[-1].weight), term))


def pool_edges(layers: Sequence[Affine], x: Tensor, pos: Tensor, centers: Tensor, edge_index: Tensor) -> Tensor:
    """For each centre i, the max over its edges (j, i) of ``layers([pos[j] - centers[i], x[j]])``, or zero.

    The edges are sorted by centre, and every layer has a ReLU.
    """
    _check_inputs(layers, 3 + x.size(1))
    table, (sources, targets) = _NOTHING, as_array(edge_index)
    if x.size(1) >= WIDE_FEATURES:
        (table, layers), x = _taken_once(layers, x, slice(3, None), slice(3)), x[:, :0]

    cuts = even_cuts(len(targets))
    if len(targets):
        cuts[:-1] = targets.searchsorted(targets[cuts[:-1]])
    width = len(layers[-1].weight)
    out = aligned_empty(len(centers), padded(width))
    out.fill(0)
    pos_array, features, center_array = (as_array(each, torch.float32) for each in (pos, x, centers))
    term = term_of(table, sources)
    mlp.pool_edges(packed(layers, working_type()), pos_array, features, term, center_array, targets, cuts, out)
    return torch.from_numpy(out)[:, :width]


def term_of(table: np.ndarray, sources: np.ndarray) -> mlp.Term:
    return table, sources.reshape(-1, 1), _NOTHING


def _taken_once(layers: Sequence[Affine], x: Tensor, own: slice, rest: slice) -> tuple[np.ndarray, list[Affine]]:
    """The first layer is linear, so the share of its ``own`` inputs is taken once for each point, as a term's table.

    The layers that are returned take the ``rest``.
    """
    first, *others = layers
    share = Affine(first.weight[:, own], first.scale, np.zeros_like(first.bias), relu=False)
    table = _map_rows([share], as_array(x, torch.float32), padded(len(first.weight)))
    return table, [first._replace(weight=first.weight[:, rest]), *others]


def _check_inputs(layers: Sequence[Affine], channels: int) -> None:
    """The kernels check no index."""
    for layer in layers:
        if layer.weight.shape[1] != channels:
            raise ValueError(f"a layer takes {layer.weight.shape[1]} channels, but got {channels}")
        channels = len(layer.weight)


def _map_rows(layers: Sequence[Affine], x: np.ndarray, width: int, term: mlp.Term = NO_TERM) -> np.ndarray:
    out = aligned_empty(len(x), width)
    mlp.map_rows(packed(layers, working_type()), x, term, even_cuts(len(x)), out)
    return out


def even_cuts(count: int) -> np.ndarray:
    """Where each thread's share of ``count`` rows starts, and where the last one ends."""
    threads = torch.get_num_threads()
    return np.arange(threads + 1) * count // threads


def packed(layers: Sequence[Affine], dtype: Any) -> mlp.Layers:
    """Packed on every call: that costs little, and a kept copy could fall behind the module's weights."""
    widths = [layers[0].weight.shape[1], *(len(layer.weight) for layer in layers)]
    starts = np.cumsum([0, *(panel_lines(layer.weight.shape[1]) * padded(len(layer.weight)) for layer in layers)])
    panels = aligned_empty(starts[-1], dtype=dtype)
    for layer, start in zip(layers, starts, strict=False):
        pack(np.ascontiguousarray(layer.weight), layer.scale, layer.bias, panels[start:])
    floors = np.array([0 if layer.relu else -np.inf for layer in layers], np.float32)
    return panels, starts, np.array(widths), floors
