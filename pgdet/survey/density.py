"""Scanners leave many more points near them than far away."""

import numpy as np
from numpy.random import Generator
from torch_geometric.data import Data

from pgdet.survey.grid import group_by_cell
from pgdet.transforms.base import take_points

_CELL = 0.05  # metres
_SPARE = 1.25  # The benchmarks' exports hold this many points for each that a model draws.


def even_out(scene: Data, drawn: int, rng: Generator) -> Data:
    """Thin the densest places, until few more than ``drawn`` points are left or no cell of 5 cm has several."""
    budget = _SPARE * drawn
    if len(scene.pos) <= budget:
        return scene
    order, _, counts = group_by_cell(scene.pos.numpy(), _CELL)
    fuller = np.bincount(counts)[::-1].cumsum()[::-1][1:]  # cells with at least 1, 2, ... points
    cap = np.interp(budget, fuller.cumsum(), np.arange(1, len(fuller) + 1))
    kept = np.empty(len(order), bool)
    kept[order] = rng.random(len(order), np.float32) < (cap / counts).astype(np.float32).repeat(counts)
    return take_points(scene, np.flatnonzero(kept))
