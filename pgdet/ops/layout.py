"""Which rows of a flat batch are which scene's.

Finding that out from a batch vector makes the host wait for the device. So the batch vectors that pgdet makes carry
their :class:`Layout`, and the stages can hand on plain tensors.
"""

import functools
import itertools
from collections.abc import Iterable

import torch
from torch import Tensor

from pgdet.errors import InputError
from pgdet.ops.ragged import group_ptr


class Layout:
    """Scene ``i`` has the rows from ``ptr[i]`` up to ``ptr[i + 1]``. Its length is the number of scenes."""

    def __init__(self, ptr: Tensor, rows: int) -> None:
        self.ptr, self.rows = ptr, rows

    @staticmethod
    @torch.compiler.disable
    def of_sizes(sizes: Iterable[int], device: torch.device) -> "Layout":
        sizes = tuple(sizes)
        layout = Layout(torch.tensor([0, *itertools.accumulate(sizes)]).to(device, non_blocking=True), sum(sizes))
        layout.sizes = sizes
        return layout

    def __len__(self) -> int:
        return len(self.ptr) - 1

    @functools.cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.ptr.diff().tolist())

    @torch.compiler.disable
    def at_most(self, count: int) -> "Layout":
        return Layout.of_sizes((min(size, count) for size in self.sizes), self.ptr.device)

    def times(self, factor: int) -> "Layout":
        return Layout(self.ptr * factor, self.rows * factor)

    def padded_to(self, scenes: int) -> "Layout":
        """With empty scenes at the end."""
        missing = scenes - len(self)
        return Layout(torch.cat([self.ptr, self.ptr[-1:].expand(missing)]), self.rows) if missing else self

    @torch.compiler.disable
    def batch(self) -> Tensor:
        """Each row's scene."""
        with torch.inference_mode(False):  # Only then does a tensor count the changes made to it.
            if len(self) == 1:
                batch = torch.zeros(self.rows, dtype=torch.long, device=self.ptr.device)
            else:
                batch = torch.repeat_interleave(self.ptr.diff(), output_size=self.rows)
        vars(batch)["pgdet_layout"] = self, batch._version
        return batch


@torch.compiler.disable
def layout_of(rows: Tensor, batch: Tensor | None) -> Layout:
    """Without a batch vector, all rows are one scene's."""
    if batch is None:
        return Layout.of_sizes([len(rows)], rows.device)
    known, version = vars(batch).get("pgdet_layout", (None, None))
    if known is not None and version == batch._version and known.rows == len(rows):
        return known
    scenes = 0
    if batch.shape == rows.shape[:1] and len(batch):
        scenes = int(torch.where((batch[0] < 0) | (batch[1:] < batch[:-1]).any(), 0, batch[-1] + 1))
    if batch.shape != rows.shape[:1] or (len(batch) and not scenes):
        raise InputError("a batch vector must hold one scene number for each point, rising from 0")
    return Layout(group_ptr(batch, scenes), len(batch))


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
    """A sorted vector of numbers below ``count`` as a batch vector. It is checked only where that needs no wait."""
    layout = layout_of(group, group).padded_to(count) if group.is_cpu else Layout(group_ptr(group, count), len(group))
    return layout.batch()
