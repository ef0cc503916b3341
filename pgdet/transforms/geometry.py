"""Sampling and search ahead of the model."""

import torch
from numpy.random import Generator
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pgdet import ops
from pgdet.models import PointNet2
from pgdet.models.geometry import Balls, Geometry
from pgdet.ops.ragged import group_sizes


class PrecomputeGeometry(BaseTransform):
    """Gives a scene the centres and balls that depend on its positions alone: those of the backbone's levels before the
    first with a sampler. In a loader's workers, it keeps a GPU from waiting for farthest point sampling.

    It must follow every step that moves or draws points. It does nothing for a backbone that is no ``PointNet2``.
    """

    def __init__(self, backbone: torch.nn.Module) -> None:
        self.levels = backbone.plain_levels if isinstance(backbone, PointNet2) else []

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
        Geometry(found, frozenset([str(self.levels)])).attach_to(data)
        return data
