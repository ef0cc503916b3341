"""The Numba backend. It serves tensors of any device, since only indices come back."""

import numpy as np
import torch
from torch import Tensor

from pgdet.ops.kernels import ball as ball_kernel
from pgdet.ops.kernels import fps as fps_kernel
from pgdet.ops.kernels import knn as knn_kernel
from pgdet.ops.kernels.jit import kernel
from pgdet.ops.kernels.tree import LANES
from pgdet.ops.layout import Layout
from pgdet.ops.ragged import require_finite


def fps(pos: Tensor, layout: Layout, picked: Layout) -> Tensor:
    picks = np.empty(picked.rows, np.int64)
    fps_kernel.sample(*_arrays(pos, layout), picked.host_ptr, picks)
    return torch.from_numpy(picks).to(pos.device)


def ball_query(
    pos: Tensor, layout: Layout, centers: Tensor, center_layout: Layout, radius: float, limit: int
) -> Tensor:
    found, counts = np.empty((len(centers), limit + LANES), np.int32), np.empty(len(centers), np.int64)
    ball_kernel.search(
        *_arrays(pos, layout),
        *_arrays(centers, center_layout),
        np.float32(radius) ** 2,
        found,
        counts,
        torch.get_num_threads(),
    )
    return torch.from_numpy(_edges(found, counts, counts.sum())).to(pos.device)


def knn(pos: Tensor, layout: Layout, queries: Tensor, query_layout: Layout, k: int) -> Tensor:
    found = np.empty((len(queries), k), np.int32)
    knn_kernel.search(*_arrays(pos, layout), *_arrays(queries, query_layout), found, torch.get_num_threads())
    counts = np.minimum(layout.sizes, k).repeat(query_layout.sizes)
    return torch.from_numpy(_edges(found, counts, counts.sum())).to(pos.device)


def _arrays(pos: Tensor, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    require_finite(pos := pos.cpu())
    return pos.numpy(), layout.host_ptr


@kernel
def _edges(found: np.ndarray, counts: np.ndarray, total: int) -> np.ndarray:
    edges = np.empty((2, total), np.int64)
    start = 0
    for target, count in enumerate(counts):
        for place in range(count):
            edges[0, start + place], edges[1, start + place] = found[target, place], target
        start += count
    return edges
