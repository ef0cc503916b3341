"""Ray-based grouping as a stage of the detector, with its targets and losses."""

import dataclasses
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from pgdet import ops
from pgdet.errors import InputError, require_choice
from pgdet.models.assignment import Assigner
from pgdet.models.losses import Losses, balanced_loss, mean_loss
from pgdet.models.records import Features, Points, Truth
from pgdet.nn import FeaturePropagation, RayGrouping
from pgdet.nn.ray_grouping import Rays
from pgdet.ops.layout import in_groups
from pgdet.wiring import part


@dataclasses.dataclass(frozen=True)
class RayClusters(Points):
    """Clusters after grouping, with what their rays saw."""

    rays: Rays
    support: Points


@part("in_channels", "seed_channels", "level_channels")
class RayGrouper(torch.nn.Module):
    """:class:`pgdet.nn.RayGrouping` on the backbone's finest level, to which the seeds' features are propagated.

    A backbone without levels lends its seeds instead. ``rays`` and ``scale`` are the layer's.

    Args:
        support_channels: The widths of that propagation.
        use_level_features: Whether the level's own features join in, as in the paper.
    """

    def __init__(
        self,
        in_channels: int,
        seed_channels: int,
        level_channels: Sequence[int],
        rays: int = 66,
        scale: str = "diagonal",
        support_channels: Sequence[int] = (128, 64),
        use_level_features: bool = False,
        scale_weight: float = 10 / 9,
        mask_weight: float = 5.0,
    ) -> None:
        super().__init__()
        require_choice("RayGrouper.use_level_features", use_level_features, (True, False))
        if use_level_features and not level_channels:
            raise InputError("RayGrouper.use_level_features needs a backbone with levels")
        skip_channels = level_channels[0] if use_level_features else 0
        self.upsampling = FeaturePropagation(seed_channels, skip_channels, support_channels, bias=True)
        self.layer, self.assigner = RayGrouping(in_channels, self.upsampling.out_channels, rays, scale), Assigner()
        self.out_channels, self.use_level_features = in_channels, use_level_features
        self.scale_weight, self.mask_weight = float(scale_weight), float(mask_weight)

    def forward(self, clusters: Points, features: Features) -> RayClusters:
        seeds, level = features.seeds, (features.levels or [features.seeds])[0]
        skip = level.x if self.use_level_features else None
        support = level.with_features(self.upsampling(seeds.x, seeds.pos, skip, level.pos, seeds.batch, level.batch))
        rays = self.layer(clusters.x, clusters.pos, support.x, support.pos, clusters.batch, support.batch)
        return RayClusters(clusters.pos, rays.x, clusters.batch, clusters.index, rays, support)

    def loss(self, clusters: RayClusters, truth: Truth) -> Losses:
        box, positive, _ = self.assigner(clusters.pos, clusters.batch, truth)
        rows = positive.nonzero().squeeze(1)
        scales = truth.boxes[box[rows], 3:6].norm(dim=1) / 2 / self.layer.ray_per_scale
        errors = smooth_l1_loss(clusters.rays.scale[rows], scales, reduction="none", beta=1 / 16)
        losses = {"scale": self.scale_weight * mean_loss(errors)}
        for name, (labels, counted) in self.mask_targets(clusters, rows, box[rows], truth).items():
            logits = getattr(clusters.rays, name).logits[rows]
            losses[f"{name}_mask"] = self.mask_weight * balanced_loss(logits, labels, (0.5, 0.5), counted)
        return losses

    @torch.no_grad()
    def mask_targets(
        self, clusters: RayClusters, rows: Tensor, box: Tensor, truth: Truth
    ) -> dict[str, tuple[Tensor, Tensor]]:
        """For the coarse and the fine anchors of some clusters: which have a support point of the cluster's own
        object in their ball, and which have any.

        As in the authors' code, fine anchors are judged where they would lie had the coarse mask kept every hit.
        """
        rays, support, owners = clusters.rays, clusters.support, truth.objects_of(clusters.support)
        fine = self.layer.fine_anchors(clusters.pos[rows], rays.scale[rows], rays.coarse.hit[rows])
        targets = {}
        for name, anchors in ("coarse", rays.coarse.pos[rows]), ("fine", fine):
            radius = getattr(self.layer, name).abstraction.radius
            targets[name] = (
                _touches(anchors, box + 1, support.pos, owners + 1, len(truth.boxes) + 1, radius),
                _touches(anchors, clusters.batch[rows], support.pos, support.batch, truth.scene_count, radius),
            )
        return targets


def _touches(anchors: Tensor, group: Tensor, pos: Tensor, pos_group: Tensor, groups: int, radius: float) -> Tensor:
    """Whether each of the (P, R, A) anchors has a point of its cluster's ``group`` within the radius."""
    (group, order), (pos_group, pos_order) = group.sort(), pos_group.sort()
    per_cluster = anchors.size(1) * anchors.size(2)
    centers, center_group = anchors[order].flatten(0, 2), in_groups(group.repeat_interleave(per_cluster), groups)
    _, hits = ops.ball_query(pos[pos_order], centers, radius, 1, in_groups(pos_group, groups), center_group)
    touched = torch.zeros_like(center_group, dtype=torch.bool).index_fill_(0, hits, True)
    return touched.view(anchors.shape[:3])[order.argsort()]
