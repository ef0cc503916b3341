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

    def rows_and_edges(self, before: Layout, center_batch: Tensor) -> tuple[Tensor, Tensor]:
        """What :func:`pgdet.ops.fps` and :func:`pgdet.ops.ball_query` would give for the batch."""
        starts = before.ptr[center_batch]
        center = torch.repeat_interleave(self.ball_sizes, output_size=len(self.ball_rows))
        return self.center_rows + starts, torch.stack([self.ball_rows + starts[center], center])


class Geometry(NamedTuple):
    levels: Sequence[Balls] = ()
    made_for: frozenset[str] = frozenset()  # the settings of the backbones that the scenes were prepared for

    @classmethod
    def of(cls, scenes: Data) -> "Geometry":
        made_for = scenes.get("geometry_for", ())
        levels = map(Balls, *(scenes.get(name, ()) for name in Balls._fields))
        return cls(tuple(levels), frozenset([made_for] if isinstance(made_for, str) else made_for))

    def attach_to(self, scene: Data) -> None:
        scene.update(dict(zip(Balls._fields, map(list, zip(*self.levels, strict=True)), strict=False)))
        (scene.geometry_for,) = self.made_for

    def checked_for(self, settings: object) -> Sequence[Balls]:
        if self.made_for - {str(settings)}:
            raise InputError("the scenes' precomputed geometry is that of another backbone")
        return self.levels
