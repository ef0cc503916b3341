"""The Numba backend. It serves tensors of any device, since only indices come back."""

import numpy as np
import torch
from torch import Tensor

from pgdet.ops.kernels import ball as ball_kernel
from pgdet.ops.kernels import fps as fps_kernel
from pgdet.ops.kernels import knn as knn_kernel
from pgdet.ops.kernels.jit import as_array, kernel


def fps(pos: Tensor, ptr: Tensor, pick_ptr: Tensor) -> Tensor:
    picks = np.empty(int(pick_ptr[-1]), np.int64)
    fps_kernel.sample(as_array(pos), as_array(ptr), as_array(pick_ptr), picks)
    return torch.from_numpy(picks).to(pos.device)


def ball_query(pos: Tensor, ptr: Tensor, centers: Tensor, center_ptr: Tensor, radius: float, limit: int) -> Tensor:
    found, counts = np.empty((len(centers), limit), np.int32), np.empty(len(centers), np.int64)
    arrays = map(as_array, (pos, ptr, centers, center_ptr))
    ball_kernel.search(*arrays, np.float32(radius) ** 2, found, counts)
    return torch.from_numpy(_edges(found, counts, counts.sum())).to(pos.device)


def knn(pos: Tensor, ptr: Tensor, queries: Tensor, query_ptr: Tensor, k: int) -> Tensor:
    found = np.empty((len(queries), k), np.int32)
    knn_kernel.search(*map(as_array, (pos, ptr, queries, query_ptr)), found)
    counts = np.diff(as_array(ptr)).clip(max=k).repeat(np.diff(as_array(query_ptr)))
    return torch.from_numpy(_edges(found, counts, counts.sum())).to(pos.device)


@kernel
def _edges(found: np.ndarray, counts: np.ndarray, total: int) -> np.ndarray:
    edges = np.empty((2, total), np.int64)
    start = 0
    for target, count in enumerate(counts):
        for place in range(count):
            edges[0, start + place], edges[1, start + place] = found[target, place], target
        start += count
    return edges
