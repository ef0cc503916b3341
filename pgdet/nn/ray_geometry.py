"""Where RBGNet's rays point, and where their anchors lie."""

import itertools
import math

import numpy as np
import torch
from torch import Tensor

from pgdet.errors import require_choice

RAY_COUNTS = (6, 18, 38, 66, 102)
COARSE_FRACTIONS = (1.0, 0.8, 0.6, 0.4, 0.2)  # of a ray's length, from far to near


def ray_directions(count: int) -> Tensor:
    """(count, 3) unit vectors on rings from +z down. Within a ring, azimuth 0 comes last."""
    require_choice("rays", count, RAY_COUNTS)
    equator = RAY_COUNTS.index(count) + 1
    directions = []
    for ring in range(2 * equator + 1):
        polar, members = math.pi * ring / (2 * equator), max(1, 4 * min(ring, 2 * equator - ring))
        for azimuth in (math.tau * (member + 1) / members for member in range(members)):
            directions.append(
                (math.sin(polar) * math.cos(azimuth), math.sin(polar) * math.sin(azimuth), math.cos(polar))
            )
    return torch.tensor(directions)


def fine_fraction_table() -> Tensor:
    """(32, 3) fractions of a ray for its fine anchors, by :func:`pattern_numbers` of its coarse anchors on a surface.

    They are three fixed quantiles of the distribution that those anchors span. The last quantile can fall among the
    tiny masses of empty bins, where it depends on rounding. So this follows the authors' float32 steps.
    """
    quantiles, table = np.linspace(1e-4, 0.99999, 3).astype(np.float32), []
    for on_surface in itertools.product((0, 1), repeat=len(COARSE_FRACTIONS)):
        masses = np.array(on_surface, np.float32) + np.float32(1e-5)
        edges = np.append(0, (masses / masses.sum()).cumsum(dtype=np.float64)).astype(np.float32)
        bins = edges.searchsorted(quantiles, side="right") - 1
        widths = edges[bins + 1] - edges[bins]
        within = (quantiles - edges[bins]) / np.where(widths < 1e-5, 1, widths)
        table.append(np.take(COARSE_FRACTIONS, bins) + 0.2 - 0.4 * within)
    return torch.tensor(np.array(table), dtype=torch.float32)


def pattern_numbers(on_surface: Tensor) -> Tensor:
    """Each ray's (..., 5) flags as a binary number, with the farthest anchor as the highest digit."""
    return (on_surface * 2 ** torch.arange(len(COARSE_FRACTIONS), device=on_surface.device).flip(0)).sum(-1)
