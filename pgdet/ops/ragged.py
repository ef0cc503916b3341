"""Bookkeeping for flat batches, whose rows are sorted by scene."""

import math

import torch
from torch import Tensor

from pgdet.errors import InputError


def group_ptr(group: Tensor, count: int) -> Tensor:
    """Where each of ``count`` groups starts in the sorted vector ``group``, and where the last one ends."""
    return torch.nn.functional.pad(group_sizes(group, count).cumsum(0), (1, 0))


def group_sizes(group: Tensor, count: int) -> Tensor:
    """``bincount``, which on a device would wait for the largest entry."""
    if group.is_cpu and not torch.compiler.is_compiling():
        return group.bincount(minlength=count)
    return torch.searchsorted(group.contiguous(), torch.arange(count + 1, device=group.device)).diff()


def rank_in_group(group: Tensor) -> Tensor:
    """For each entry of the sorted vector ``group``, how many equal ones come before it."""
    group = group.contiguous()
    return torch.arange(len(group), device=group.device) - torch.searchsorted(group, group)


def require_sorted_edges(edge_index: Tensor, sources: int, targets: int) -> None:
    """The fused kernels check no index, so edges from outside are checked first."""
    source, target = edge_index
    low, high = source.aminmax()
    if low < 0 or high >= sources or target[0] < 0 or target[-1] >= targets or (target[1:] < target[:-1]).any():
        raise InputError(f"edges must lead from {sources} points to {targets} centres, and be sorted by centre")


def require_positions(pos: Tensor) -> None:
    if pos.dim() != 2 or pos.size(1) != 3:
        raise InputError(f"positions must have shape (N, 3), not {tuple(pos.shape)}")


def require_finite(*clouds: Tensor) -> None:
    if not all(math.isfinite(cloud.sum()) for cloud in clouds):
        raise InputError("positions must be finite, but hold NaN or infinity")
