"""Inference on the CPU for stacks of affine layers, on points and on edges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pgdet.ops.kernels import mlp
from pgdet.ops.kernels.jit import as_array
from pgdet.ops.kernels.tiles import aligned_empty, pack, padded

# With fewer feature channels, multiplying them on every edge is cheaper than fetching a product.
WIDE_FEATURES = 16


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
        return cls(as_array(weight), ones, 0 * ones if bias is None else as_array(bias), relu=False)


def applies_to(*tensors: Tensor) -> bool:
    """Whether the fused kernels may stand in for torch, which they do in float32 on the CPU."""
    return (
        not torch.is_autocast_enabled("cpu")
        and not torch.compiler.is_compiling()
        and all(tensor.is_cpu and tensor.dtype == torch.float32 for tensor in tensors)
    )


def map_points(layers: Sequence[Affine], x: Tensor) -> Tensor:
    """The layers applied to each row of ``x`` (N, inputs)."""
    _check_inputs(layers, x.size(1))
    return torch.from_numpy(_map_rows(layers, as_array(x), len(layers[-1].weight)))


def linear(x: Tensor, weight: Tensor) -> Tensor:
    """``x @ weight.T``, through the fused kernel where that applies."""
    if torch.is_grad_enabled() or not applies_to(x, weight):
        return x @ weight.T
    return map_points([Affine.plain(weight)], x)


def pool_edges(layers: Sequence[Affine], x: Tensor, pos: Tensor, centers: Tensor, edge_index: Tensor) -> Tensor:
    """For each centre i, the max over its edges (j, i) of ``layers([pos[j] - centers[i], x[j]])``, or zero.

    The edges are sorted by centre, and every layer has a ReLU.
    """
    _check_inputs(layers, 3 + x.size(1))
    if len(x) != len(pos):
        raise ValueError(f"got features for {len(x)} points and positions for {len(pos)}")
    features, term = as_array(x), np.empty((len(x), 0), np.float32)
    if x.size(1) >= WIDE_FEATURES:  # The first layer is linear in them, so each point's share is taken once.
        first = layers[0]
        on_features = first._replace(weight=first.weight[:, 3:], relu=False)
        on_offsets = Affine(first.weight[:, :3], first.scale, np.zeros_like(first.bias), relu=False)
        features, term = term, _map_rows([on_features], features, padded(len(first.weight)))
        layers = [on_offsets, *layers[1:]]

    sources, targets = as_array(edge_index)
    cuts = even_cuts(len(targets))
    if len(targets):
        cuts[:-1] = targets.searchsorted(targets[cuts[:-1]])
    width = len(layers[-1].weight)
    out = torch.zeros(len(centers), padded(width), dtype=torch.float32)
    points = as_array(pos), features, term, as_array(centers)
    mlp.pool_edges(packed(layers), *points, sources, targets, cuts, out.numpy())
    return out[:, :width]


def _check_inputs(layers: Sequence[Affine], channels: int) -> None:
    if layers[0].weight.shape[1] != channels:
        raise ValueError(f"the first layer takes {layers[0].weight.shape[1]} channels, but got {channels}")


def _map_rows(layers: Sequence[Affine], x: np.ndarray, width: int) -> np.ndarray:
    out = torch.empty(len(x), width, dtype=torch.float32).numpy()  # torch aligns it to cache lines.
    mlp.map_rows(packed(layers), x, even_cuts(len(x)), out)
    return out


def even_cuts(count: int) -> np.ndarray:
    """Where each thread's share of ``count`` rows starts, and where the last one ends."""
    threads = torch.get_num_threads()
    return np.arange(threads + 1) * count // threads


def packed(layers: Sequence[Affine]) -> mlp.Layers:
    """Packed on every call: that costs little, and a kept copy could fall behind the module's weights."""
    widths = [layers[0].weight.shape[1], *(len(layer.weight) for layer in layers)]
    starts = np.cumsum([0, *((1 + layer.weight.shape[1]) * padded(len(layer.weight)) for layer in layers)])
    panels = aligned_empty(starts[-1])
    for layer, start in zip(layers, starts, strict=False):
        pack(np.ascontiguousarray(layer.weight), layer.scale, layer.bias, panels[start:])
    floors = np.array([0 if layer.relu else -np.inf for layer in layers], np.float32)
    return panels, starts, np.array(widths), floors
