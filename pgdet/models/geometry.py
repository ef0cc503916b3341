"""A level's centres and balls, found ahead of the model."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data

from pgdet.errors import InputError
from pgdet.ops.layout import Layout


class Balls(NamedTuple):
    """Rows count from the start of their own scene in the level before, so batching only has to join them."""

    center_rows: Tensor  # (M,)
    ball_sizes: Tensor  # (M,)
    ball_rows: Tensor  # (E,) ball after ball

    @classmethod
    def of(cls, scenes: Data) -> tuple["Balls", ...]:
        """Those of each level that a scene or a batch has them for."""
        return tuple(map(cls, *(scenes.get(name, ()) for name in cls._fields)))

    @classmethod
    def attach(cls, levels: Sequence["Balls"], scene: Data) -> None:
        scene.update(dict(zip(cls._fields, map(list, zip(*levels, strict=True)), strict=False)))

    def rows_and_edges(self, before: Layout, center_batch: Tensor) -> tuple[Tensor, Tensor]:
        """What :func:`pgdet.ops.fps` and :func:`pgdet.ops.ball_query` would give for the batch."""
        if len(self.center_rows) != len(center_batch):
            raise InputError("the scenes' precomputed geometry is that of another backbone")
        starts = before.ptr[center_batch]
        center = torch.repeat_interleave(self.ball_sizes, output_size=len(self.ball_rows))
        return self.center_rows + starts, torch.stack([self.ball_rows + starts[center], center])
