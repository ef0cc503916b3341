"""The columns that PointNet++ labels a room in."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch_geometric.data import Data

from pgdet.errors import require_count, require_positive, require_share
from pgdet.transforms.base import RandomTransform, take_points
from pgdet.wiring import part

_ATTEMPTS = 10
_OCCUPANCY_GRID = np.array([31, 31, 62])
_SLIVER = 0.01  # A tile with a smaller share of its points in the column is not scored.


@part()
class Blocks(RandomTransform):
    """Cuts full-height columns from a scene, each with a margin whose points only give context.

    As a transform it gives one training block around a random point, with ``counted`` marking the column's points.
    It tries ten times for one that is annotated and filled well enough, and else keeps the last.

    Args:
        size: A column's side in metres.
        margin: In metres.
        points: How many are drawn, with replacement.
        min_annotated: The least share of points with a class. The authors wrote 0.7, which their integer division
            turns into 1.
        min_occupied: The least share of occupied cells in a 31 x 31 x 62 grid over the column.
    """

    def __init__(
        self,
        size: float = 1.5,
        margin: float = 0.2,
        points: int = 8192,
        min_annotated: float = 1.0,
        min_occupied: float = 0.02,
    ) -> None:
        require_positive("Blocks", size=size, margin=margin)
        require_count("Blocks", points=points)
        require_share("Blocks", min_annotated=min_annotated, min_occupied=min_occupied)
        self.size, self.margin, self.points = size, margin, points
        self.min_annotated, self.min_occupied = min_annotated, min_occupied

    def apply(self, scene: Data, rng: Generator) -> Data:
        pos, labels = scene.pos.numpy(), scene.point_labels.numpy()
        x, y, z = np.ascontiguousarray(pos.T)
        extent = np.array([self.size, self.size, max(np.ptp(z), 1e-6)])
        for _ in range(_ATTEMPTS):
            center = pos[rng.integers(len(pos)), :2]
            rows = np.flatnonzero(self._within(x, center[0], self.margin) & self._within(y, center[1], self.margin))
            counted = self._within(x[rows], center[0], 0.01) & self._within(y[rows], center[1], 0.01)
            if (labels[rows] > 0).mean() >= self.min_annotated:
                corner = np.append(center - self.size / 2, z.min())
                cells = np.ceil((pos[rows[counted]] - corner) / extent * _OCCUPANCY_GRID)
                if len(np.unique(cells @ (1 << 16, 1 << 8, 1))) >= self.min_occupied * _OCCUPANCY_GRID.prod():
                    break
        drawn = rng.integers(len(rows), size=self.points)
        scene.color = None
        scene = take_points(scene, rows[drawn])
        scene.counted = torch.from_numpy(counted[drawn])
        return scene

    def tiles(self, positions: Tensor, rng: Generator, skip_slivers: bool) -> Iterator[tuple[Tensor, Tensor]]:
        """Columns side by side from the scene's lowest corner: the rows that each draws, and which are in it."""
        xy = positions[:, :2].numpy().astype(np.float64)
        xy -= xy.min(0)
        cells = np.minimum(xy // self.size, np.maximum(np.ceil(xy.max(0) / self.size) - 1, 0))
        for x in np.unique(cells[:, 0]):
            strip = np.flatnonzero(self._within(xy[:, 0], (x + 0.5) * self.size, self.margin))
            along = xy[strip, 1]
            for y in np.unique(cells[strip[cells[strip, 0] == x], 1]):
                rows = rng.choice(strip[self._within(along, (y + 0.5) * self.size, self.margin)], self.points)
                counted = self._within(xy[rows], (np.array([x, y]) + 0.5) * self.size, 0.001).all(1)
                if not skip_slivers or counted.mean() >= _SLIVER:
                    yield torch.from_numpy(rows), torch.from_numpy(counted)

    def _within(self, values: np.ndarray, center: np.ndarray | float, slack: float) -> np.ndarray:
        return np.abs(values - center) <= self.size / 2 + slack
