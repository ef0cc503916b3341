"""Bookkeeping for flat batches, whose rows are sorted by scene."""

import torch
from torch import Tensor


def group_ptr(group: Tensor, count: int) -> Tensor:
    """Where each of ``count`` groups starts in the sorted vector ``group``, and where the last one ends."""
    return torch.searchsorted(group.contiguous(), torch.arange(count + 1, device=group.device))


def rank_in_group(group: Tensor) -> Tensor:
    """For each entry of the sorted vector ``group``, how many equal ones come before it."""
    group = group.contiguous()
    return torch.arange(len(group), device=group.device) - torch.searchsorted(group, group)
