"""RBGNet's ray-based grouping."""

from typing import NamedTuple

import torch
from torch import Tensor

from pgdet import ops
from pgdet.errors import require_choice, require_count
from pgdet.nn.mlp import SharedMLP
from pgdet.nn.ray_geometry import COARSE_FRACTIONS, fine_fraction_table, pattern_numbers, ray_directions
from pgdet.nn.set_abstraction import SetAbstraction
from pgdet.ops.layout import layout_of, layout_pair
from pgdet.ops.ragged import group_sizes

_ANCHOR_CHANNELS, _RAY_CHANNELS = 32, 128


class Anchors(NamedTuple):
    """What the coarse or the fine anchors saw, for P clusters with R rays of A anchors."""

    pos: Tensor  # (P, R, A, 3)
    hit: Tensor  # (P, R, A) whether the anchor's ball holds a point
    logits: Tensor  # (P, R, A, 2) off and on the object's surface
    x: Tensor  # (P, 128) all rays' features, fused

    @property
    def on_surface(self) -> Tensor:
        return self.hit & (self.logits[..., 1] > self.logits[..., 0])


class Rays(NamedTuple):
    x: Tensor  # (P, in_channels) the clusters' new features
    scale: Tensor  # (P,) the predicted diagonal, or half of it
    coarse: Anchors
    fine: Anchors


class AnchorPooling(torch.nn.Module):
    """Pools the support points around each anchor, drops the anchors that it takes to be off the object's surface,
    and fuses the rest along each ray and then across the rays."""

    def __init__(
        self, in_channels: int, support_channels: int, rays: int, anchors: int, radius: float, limit: int
    ) -> None:
        super().__init__()
        self.abstraction = SetAbstraction(support_channels, [_ANCHOR_CHANNELS], radius, limit, normalize_offsets=False)
        self.mask = SharedMLP(in_channels + _ANCHOR_CHANNELS, [_ANCHOR_CHANNELS, 2], bias=True)
        self.along = SharedMLP(anchors * _ANCHOR_CHANNELS, [_ANCHOR_CHANNELS], bias=True)
        self.across = SharedMLP(rays * _ANCHOR_CHANNELS, [2 * _RAY_CHANNELS, _RAY_CHANNELS], bias=True)

    def forward(
        self, x: Tensor, anchors: Tensor, batch: Tensor, support_x: Tensor, support_pos: Tensor, support_batch: Tensor
    ) -> Anchors:
        shape, flat = anchors.shape[:3], anchors.flatten(0, 2)
        per_cluster, layer = shape[1] * shape[2], self.abstraction
        anchor_batch = layout_of(x, batch).times(per_cluster).batch()
        point, anchor = ops.ball_query(support_pos, flat, layer.radius, layer.limit, support_batch, anchor_batch)

        # Only anchors that hit something get a row. A cluster's empty ones are alike, and share one after those.
        hits, ball = anchor.unique_consecutive(return_inverse=True)
        features = layer(support_x, support_pos, flat.index_select(0, hits), edge_index=torch.stack([point, ball]))
        logits = self._mask_logits(x, features, hits // per_cluster, per_cluster)
        row = (len(hits) + torch.arange(len(x), device=x.device)).repeat_interleave(per_cluster)
        row[hits] = torch.arange(len(hits), device=x.device)

        kept = logits[: len(hits), 1:] > logits[: len(hits), :1]
        masked = features.new_zeros(len(flat), _ANCHOR_CHANNELS).index_copy_(0, hits, features * kept)
        per_ray = self.along(masked.view(-1, self.along.in_channels))
        fused = self.across(per_ray.reshape(len(x), self.across.in_channels))
        return Anchors(anchors, (row < len(hits)).view(shape), logits.index_select(0, row).view(*shape, 2), fused)

    def _mask_logits(self, x: Tensor, features: Tensor, cluster: Tensor, per_cluster: int) -> Tensor:
        """The MLP on ``[x ; anchor's features]``, whose first part is taken once for each cluster."""
        first, second = self.mask
        on_cluster, on_anchor = first.linear.weight.split([x.size(1), _ANCHOR_CHANNELS], dim=1)
        own = torch.nn.functional.linear(x, on_cluster, first.linear.bias)
        hidden = own.index_select(0, torch.cat([cluster, torch.arange(len(x), device=x.device)]))
        hidden[: len(cluster)].addmm_(features.to(own.dtype), on_anchor.T.to(own.dtype))
        repeats = torch.cat([torch.ones_like(cluster), per_cluster - group_sizes(cluster, len(x))])
        return second(first.activate(hidden, repeats), repeats)


class RayGrouping(torch.nn.Module):
    """Ray-based grouping from `RBGNet <https://arxiv.org/abs/2204.02251>`_.

    Each cluster predicts its object's size and casts rays as far as half its diagonal. Five coarse anchors lie evenly
    along a ray, and three fine ones where the coarse ones met the object's surface. What both kinds pool from the
    support points is fused into the cluster's features.

    Args:
        in_channels: Width of the clusters, before and after.
        support_channels: Width of the support points.
        rays: 6, 18, 38, 66 or 102.
        scale: What is predicted: the ``"diagonal"``, as released, or the paper's ``"half_diagonal"``.

    Shapes:
        ``x`` (P, in_channels), ``centers`` (P, 3), ``support_x`` (N, support_channels), ``support_pos`` (N, 3),
        ``batch`` (P,) and ``support_batch`` (N,) to :class:`Rays`.
    """

    directions: Tensor
    coarse_fractions: Tensor
    fine_fractions: Tensor

    def __init__(self, in_channels: int, support_channels: int, rays: int = 66, scale: str = "diagonal") -> None:
        super().__init__()
        require_count("RayGrouping", rays=rays)
        require_choice("scale", scale, ("diagonal", "half_diagonal"))
        self.register_buffer("directions", ray_directions(rays), persistent=False)
        self.register_buffer("coarse_fractions", torch.tensor(COARSE_FRACTIONS), persistent=False)
        self.register_buffer("fine_fractions", fine_fraction_table(), persistent=False)
        self.ray_per_scale = 0.5 if scale == "diagonal" else 1.0
        self.scale = SharedMLP(in_channels, [in_channels, in_channels], 1, bias=True)
        self.coarse = AnchorPooling(in_channels, support_channels, rays, len(COARSE_FRACTIONS), radius=0.2, limit=8)
        self.fine = AnchorPooling(in_channels, support_channels, rays, self.fine_fractions.size(1), radius=0.1, limit=4)
        self.fuse_anchors = SharedMLP(2 * _RAY_CHANNELS, [2 * _RAY_CHANNELS, _RAY_CHANNELS], bias=True)
        self.fuse_cluster = SharedMLP(in_channels + _RAY_CHANNELS, [in_channels], bias=True)

    def forward(
        self,
        x: Tensor,
        centers: Tensor,
        support_x: Tensor,
        support_pos: Tensor,
        batch: Tensor | None = None,
        support_batch: Tensor | None = None,
    ) -> Rays:
        batch, support_batch = (layout.batch() for layout in layout_pair(x, support_x, batch, support_batch))
        support = support_x, support_pos, support_batch
        scale = self.scale(x).squeeze(1).to(centers.dtype).exp()
        coarse = self.coarse(x, self._along_rays(centers, scale, self.coarse_fractions), batch, *support)
        fine = self.fine(x, self.fine_anchors(centers, scale, coarse.on_surface), batch, *support)
        from_rays = self.fuse_anchors(torch.cat([fine.x, coarse.x], dim=1))
        return Rays(self.fuse_cluster(torch.cat([x, from_rays], dim=1)), scale, coarse, fine)

    def fine_anchors(self, centers: Tensor, scale: Tensor, on_surface: Tensor) -> Tensor:
        """(P, R, 3, 3) positions, for (P, R, 5) flags of the coarse anchors."""
        return self._along_rays(centers, scale, self.fine_fractions[pattern_numbers(on_surface)])

    def _along_rays(self, centers: Tensor, scale: Tensor, fractions: Tensor) -> Tensor:
        distances = (scale * self.ray_per_scale).view(-1, 1, 1) * fractions
        return torch.addcmul(centers.view(-1, 1, 1, 3), distances.unsqueeze(3), self.directions.unsqueeze(1))
