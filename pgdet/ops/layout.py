"""Which rows of a flat batch are which scene's.

Finding that out from a batch vector makes the host wait for the device. So the batch vectors that pgdet makes have
their :class:`Layout` on record, and the stages can hand on plain tensors.
"""

import functools
import itertools
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from pgdet.errors import InputError
from pgdet.ops.ragged import group_ptr

_KNOWN = WeakTensorKeyDictionary()  # a batch vector's layout, and its count of changes when it had that


class Layout:
    """Scene ``i`` has the rows from ``ptr[i]`` up to ``ptr[i + 1]``. Its length is the number of scenes.

    It is made from ``ptr`` on the device, or from ``sizes`` on the host. The other is fetched when it is first needed.
    """

    def __init__(self, scenes: int, rows: int, device: torch.device) -> None:
        self.scenes, self.rows, self.device = scenes, rows, device

    @staticmethod
    def of_ptr(ptr: Tensor, rows: int) -> "Layout":
        layout = Layout(len(ptr) - 1, rows, ptr.device)
        layout.ptr = ptr
        return layout

    @staticmethod
    @torch.compiler.disable
    def of_sizes(sizes: Iterable[int], device: torch.device) -> "Layout":
        return _of_sizes(tuple(sizes), device)

    def __len__(self) -> int:
        return self.scenes

    @functools.cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.ptr.diff().tolist())

    @functools.cached_property
    def host_ptr(self) -> np.ndarray:
        return np.array([0, *itertools.accumulate(self.sizes)], np.int64)

    @functools.cached_property
    @torch.compiler.disable
    def ptr(self) -> Tensor:
        return torch.from_numpy(self.host_ptr).to(self.device, non_blocking=True)

    @torch.compiler.disable
    def at_most(self, count: int) -> "Layout":
        return _of_sizes(tuple(min(size, count) for size in self.sizes), self.device)

    def times(self, factor: int) -> "Layout":
        return Layout.of_ptr(self.ptr * factor, self.rows * factor)

    def padded_to(self, scenes: int) -> "Layout":
        """With empty scenes at the end."""
        missing = scenes - len(self)
        return Layout.of_ptr(torch.cat([self.ptr, self.ptr[-1:].expand(missing)]), self.rows) if missing else self

    @torch.compiler.disable
    def batch(self) -> Tensor:
        """Each row's scene."""
        with torch.inference_mode(False):  # Only then does a tensor count the changes made to it.
            if len(self) == 1:
                batch = torch.zeros(self.rows, dtype=torch.long, device=self.device)
            else:
                batch = torch.repeat_interleave(self.ptr.diff(), output_size=self.rows)
        _KNOWN[batch] = self, batch._version
        return batch


def _of_sizes(sizes: tuple[int, ...], device: torch.device) -> Layout:
    layout = Layout(len(sizes), sum(sizes), device)
    layout.sizes = sizes
    return layout


@torch.compiler.disable
def layout_of(rows: Tensor, batch: Tensor | None) -> Layout:
    """Without a batch vector, all rows are one scene's."""
    if batch is None:
        return _of_sizes((len(rows),), rows.device)
    known, version = _KNOWN.get(batch, (None, None))
    if known is not None and version == batch._version and known.rows == len(rows):
        return known
    scenes = 0
    if batch.shape == rows.shape[:1] and len(batch):
        scenes = int(torch.where((batch[0] < 0) | (batch[1:] < batch[:-1]).any(), 0, batch[-1] + 1))
    if batch.shape != rows.shape[:1] or (len(batch) and not scenes):
        raise InputError("a batch vector must hold one scene number for each point, rising from 0")
    return Layout.of_ptr(group_ptr(batch, scenes), len(batch))


@torch.compiler.disable
def layout_pair(
    first: Tensor, second: Tensor, batch: Tensor | None, second_batch: Tensor | None
) -> tuple[Layout, Layout]:
    """Those of two sets of rows in the same scenes."""
    if (batch is None) != (second_batch is None):
        raise InputError("give a batch vector for both sets of points, or for neither")
    one, other = layout_of(first, batch), layout_of(second, second_batch)
    scenes = max(len(one), len(other))
    return one.padded_to(scenes), other.padded_to(scenes)


@torch.compiler.disable
def in_groups(group: Tensor, count: int) -> Tensor:
    """A sorted vector of numbers below ``count`` as a batch vector. A device checks it without the host's waiting."""
    if group.is_cpu:
        return layout_of(group, group).padded_to(count).batch()
    torch._assert_async((group[1:] >= group[:-1]).all(), "a stage must keep its rows sorted by scene")
    return Layout.of_ptr(group_ptr(group, count), len(group)).batch()
