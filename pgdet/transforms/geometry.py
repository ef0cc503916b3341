"""Sampling and search ahead of the model."""

import itertools
from typing import Any

import torch
from numpy.random import Generator
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pgdet import ops
from pgdet.models import PointNet2
from pgdet.models.geometry import Balls
from pgdet.ops.ragged import group_sizes


class PrecomputeGeometry(BaseTransform):
    """Gives a scene the centres and balls that depend on its positions alone: those of the backbone's levels up to the
    first with a sampler. In a loader's workers, it keeps a GPU from waiting for farthest point sampling.

    It must follow every step that moves or draws points. It does nothing for a backbone that is no ``PointNet2``.
    """

    def __init__(self, backbone: torch.nn.Module) -> None:
        levels: Any = backbone.levels if isinstance(backbone, PointNet2) else ()
        plain = itertools.takewhile(lambda level: level.sampler is None, levels)
        self.levels = [(level.centers, level.abstraction.radius, level.abstraction.limit) for level in plain]

    def __call__(self, data: Data, rng: Generator | None = None) -> Data:
        return super().__call__(data)

    def forward(self, data: Data) -> Data:
        pos, found = data.pos, list[Balls]()
        with ops.use_backend("numba"):
            for count, radius, limit in self.levels:
                rows = torch.arange(min(count, len(pos))) if found else ops.fps(pos, count)  # as in `Level`
                point, center = ops.ball_query(pos, pos[rows], radius, limit)
                found.append(Balls(rows, group_sizes(center, len(rows)), point.int()))
                pos = pos[rows]
        Balls.attach(found, data)
        return data
