"""The PointNet++ backbone."""

from collections.abc import Callable, Sequence

import gin
import torch
from torch import Tensor

from pgdet import ops
from pgdet.errors import InputError, require_count
from pgdet.models.records import Features, Points
from pgdet.nn import FeaturePropagation, SetAbstraction
from pgdet.ops.ragged import rank_in_group
from pgdet.wiring import part


@part("in_channels")
class Level(torch.nn.Module):
    """One step down: sample ``centers`` points in each scene and abstract the ball around each.

    The other arguments are those of :class:`pgdet.nn.SetAbstraction`.
    """

    def __init__(
        self,
        in_channels: int,
        centers: int = gin.REQUIRED,
        radius: float = gin.REQUIRED,
        limit: int = gin.REQUIRED,
        channels: Sequence[int] = gin.REQUIRED,
        normalize_offsets: bool = True,
    ) -> None:
        super().__init__()
        require_count("Level", centers=centers)
        self.centers = centers
        self.abstraction = SetAbstraction(in_channels, channels, radius, limit, normalize_offsets)
        self.out_channels = self.abstraction.out_channels

    def forward(self, points: Points, in_fps_order: bool = False) -> Points:
        rows = self._sample(points, in_fps_order)
        x = self.abstraction(points.x, points.pos, points.pos[rows], points.batch, points.batch[rows])
        return points.select(rows, x)

    def _sample(self, points: Points, in_fps_order: bool) -> Tensor:
        if in_fps_order:  # Sampling a farthest point sample again gives its prefix.
            return (rank_in_group(points.batch) < self.centers).nonzero().squeeze(1)
        return ops.fps(points.pos, self.centers, points.batch)


@part("in_channels")
class PointNet2(torch.nn.Module):
    """`PointNet++ <https://arxiv.org/abs/1706.02413>`_: down through the levels, then part of the way up.

    Args:
        in_channels: Width of the input features.
        levels: Makes each level from the width before it, fine to coarse.
        propagation: The MLP widths of each step back up. The seeds are the points where the last one ends.
    """

    def __init__(
        self,
        in_channels: int,
        levels: Sequence[Callable[[int], Level]] = gin.REQUIRED,
        propagation: Sequence[Sequence[int]] = (),
    ) -> None:
        super().__init__()
        if len(propagation) >= len(levels):
            raise InputError(f"PointNet2.propagation must have fewer steps than there are levels ({len(levels)})")
        self.levels, self.propagation = torch.nn.ModuleList(), torch.nn.ModuleList()
        widths = [in_channels]
        for make_level in levels:
            level = make_level(widths[-1])
            self.levels.append(level)
            widths.append(level.out_channels)
        self.out_channels = widths.pop()
        for channels in propagation:
            step = FeaturePropagation(self.out_channels, widths.pop(), channels)
            self.propagation.append(step)
            self.out_channels = step.out_channels

    def forward(self, points: Points) -> Features:
        levels: list[Points] = []
        for level in self.levels:
            points = level(points, in_fps_order=bool(levels))
            levels.append(points)
        for step, finer in zip(self.propagation, reversed(levels[:-1]), strict=False):
            points = finer.with_features(step(points.x, points.pos, finer.x, finer.pos, points.batch, finer.batch))
        return Features(points, tuple(levels))
