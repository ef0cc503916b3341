"""The PointNet++ backbone."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import gin
import torch

from pgdet import ops
from pgdet.errors import InputError, require_choice, require_count
from pgdet.models.contexts import Context
from pgdet.models.geometry import Balls
from pgdet.models.losses import Losses, collect_losses
from pgdet.models.records import Features, Points, Truth
from pgdet.nn import FeaturePropagation, SetAbstraction
from pgdet.ops.layout import in_groups
from pgdet.ops.ragged import rank_in_group
from pgdet.wiring import part


@part("in_channels", "in_points", "multiplier")
class Level(torch.nn.Module):
    """One step down: sample ``centers`` points in each scene, abstract the ball around each, and add context.

    Args:
        in_points: How many points the level before has, if there is one.
        multiplier: Widens the last block.
        sampler: Makes a module like :class:`ForegroundSampler`. Without one, sampling is by farthest points.
        context: Makes a module that maps ``(x, batch)`` to features of the same width.

    The others are those of :class:`pgdet.nn.SetAbstraction`.
    """

    def __init__(
        self,
        in_channels: int,
        in_points: int | None = None,
        multiplier: int = 1,
        centers: int = gin.REQUIRED,
        radius: float = gin.REQUIRED,
        limit: int = gin.REQUIRED,
        channels: Sequence[int] = gin.REQUIRED,
        normalize_offsets: bool = True,
        bias: bool = False,
        sampler: Callable[[int, int, int | None], Any] | None = None,
        context: Context | None = None,
    ) -> None:
        super().__init__()
        require_count("Level", centers=centers)
        if in_points is not None and centers > in_points:
            raise InputError(f"Level.centers = {centers} is more than the {in_points} points before the level")
        self.centers = centers
        self.sampler = sampler and sampler(in_channels, centers, in_points)
        widths = _widened(channels, multiplier)
        self.abstraction = SetAbstraction(in_channels, widths, radius, limit, normalize_offsets, bias)
        self.out_channels = self.abstraction.out_channels
        self.context = context and context(self.out_channels)

    def forward(
        self, points: Points, in_fps_order: bool = False, balls: Balls | None = None
    ) -> tuple[Points, Points | None]:
        """The level's points, and what its sampler made of the given ones."""
        layout, scored, edges = points.layout, None, None
        if self.sampler is not None:
            rows, scored = self.sampler(points)
            batch = in_groups(points.batch[rows], len(layout))
        else:
            batch = layout.at_most(self.centers).batch()
            if balls is not None:
                rows, edges = balls.rows_and_edges(layout, batch)
            elif in_fps_order:  # Sampling a farthest point sample again gives its prefix.
                rows = layout.ptr[batch] + rank_in_group(batch)
            else:
                rows = ops.fps(points.pos, self.centers, points.batch)
        x = self.abstraction(points.x, points.pos, points.pos[rows], points.batch, batch, edges)
        return points.select(rows, x if self.context is None else self.context(x, batch), batch), scored


@part("in_channels")
class PointNet2(torch.nn.Module):
    """`PointNet++ <https://arxiv.org/abs/1706.02413>`_: down through the levels, and some or all of the way up.

    Args:
        in_channels: Width of the input features.
        levels: Makes each level, fine to coarse.
        propagation: The MLP widths of each step back up. With one for each level, it ends on the input points.
        seeds: The layer to end on, such as ``"SA2"`` or ``"FP1"``. Later ones are not built. By default the last.
        multiplier: Widens the last block of each level and step: GCE's "C x m".
        propagation_bias: See :class:`pgdet.nn.FeaturePropagation`.
        propagation_power: Likewise.
    """

    def __init__(
        self,
        in_channels: int,
        levels: Sequence[Callable[..., Level]] = gin.REQUIRED,
        propagation: Sequence[Sequence[int]] = (),
        seeds: str | None = None,
        multiplier: int = 1,
        propagation_bias: bool = False,
        propagation_power: int = 1,
    ) -> None:
        super().__init__()
        require_count("PointNet2", multiplier=multiplier)
        if not levels or len(propagation) > len(levels):
            raise InputError("PointNet2.levels must not be empty, nor shorter than PointNet2.propagation")
        names = [
            f"{kind}{number + 1}" for kind, each in (("SA", levels), ("FP", propagation)) for number in range(len(each))
        ]
        require_choice("PointNet2.seeds", seeds or names[-1], tuple(names))
        depth = names.index(seeds or names[-1]) + 1

        self.levels, self.propagation = torch.nn.ModuleList(), torch.nn.ModuleList()
        widths, points = [in_channels], None
        for make_level in levels[:depth]:
            level = make_level(widths[-1], points, multiplier)
            self.levels.append(level)
            widths, points = [*widths, level.out_channels], level.centers
        plain: Any = itertools.takewhile(lambda level: level.sampler is None, self.levels)
        # The centres, radius and limit of each level whose geometry depends on the input's positions alone.
        self.plain_levels = [(level.centers, level.abstraction.radius, level.abstraction.limit) for level in plain]
        self.ends_on_input = depth == 2 * len(levels)
        self.level_channels, self.out_channels = widths[1:], widths.pop()
        for channels in propagation[: depth - len(self.levels)]:
            wide = _widened(channels, multiplier)
            step = FeaturePropagation(self.out_channels, widths.pop(), wide, propagation_bias, propagation_power)
            self.propagation.append(step)
            self.out_channels = step.out_channels

    def forward(self, points: Points) -> Features:
        stack, scores, in_fps_order = [points], [], False
        precomputed = iter(points.geometry.checked_for(self.plain_levels))
        for level in self.levels:
            points, scored = level(points, in_fps_order, next(precomputed, None))
            stack.append(points)
            scores.append(scored)
            in_fps_order = level.sampler is None
        for step, finer in zip(self.propagation, reversed(stack[:-1]), strict=False):
            points = finer.with_features(step(points.x, points.pos, finer.x, finer.pos, points.batch, finer.batch))
        return Features(points, tuple(stack[1:]), tuple(scores))

    def loss(self, features: Features, truth: Truth) -> Losses:
        return collect_losses(zip((level.sampler for level in self.levels), features.scores, strict=True), truth)


def _widened(channels: Sequence[int], multiplier: int) -> Sequence[int]:
    return channels if multiplier == 1 else [*channels[:-1], channels[-1] * multiplier]
