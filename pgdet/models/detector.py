"""The one detector. Each published model is a gin file that fills its slots."""

import dataclasses
from collections.abc import Callable
from typing import Any

import gin
import torch
from torch_geometric.data import Data

from pgdet.boxes import hulls
from pgdet.errors import require_choice
from pgdet.models.classes import ObjectClasses
from pgdet.models.contexts import Context
from pgdet.models.losses import Losses, collect_losses
from pgdet.models.records import Features, Points, Proposals, Truth
from pgdet.wiring import part, unread

Stage = Callable[..., Any]  # Makes a module from the widths before it.


@dataclasses.dataclass(frozen=True)
class Trace:
    """The result of each stage. Contexts have none of their own."""

    features: Features
    votes: Points
    clusters: Points
    grouped: Points
    proposals: Proposals


@part("in_channels", "classes")
class Detector(torch.nn.Module):
    """A chain of stages, of which the contexts and the grouping are optional.

    Each slot is given a class or function that makes its module:

    ================  =======================================  =====================================================
    slot              made with                                called as
    ================  =======================================  =====================================================
    backbone          width of the input                       ``(points) -> Features``
    seed_context      width                                    ``(x, batch) -> x``
    voting            width                                    ``(seeds, x to vote from) -> Points``
    clustering        width                                    ``(votes, seeds) -> Points``
    grouping          widths of clusters, seeds and levels     ``(clusters, features) -> Points``
    proposal_context  width                                    ``(x, batch) -> x``
    scene_context     width, and those of clusters and seeds   ``(x, clusters.x, seeds.x, batch, seeds.batch) -> x``
    head              width, classes                           ``(clusters) -> Proposals``
    ================  =======================================  =====================================================

    The head has ``predicts_yaw``, and the other stages but the contexts have ``out_channels``. A backbone that gives
    levels has ``level_channels``. A stage with a method ``loss(its result, truth)`` adds those terms to the objective.

    Args:
        seed_context_reach: Whether its output feeds the ``"voting"`` MLP alone, or replaces the seeds for ``"all"``.
        proposal_context_place: ``"after_grouping"`` or ``"before_grouping"``.
        initialization: Called on the finished detector.
    """

    def __init__(
        self,
        in_channels: int,
        classes: ObjectClasses,
        backbone: Stage = gin.REQUIRED,
        seed_context: Context | None = None,
        voting: Stage = gin.REQUIRED,
        clustering: Stage = gin.REQUIRED,
        grouping: Stage | None = None,
        proposal_context: Context | None = None,
        scene_context: Stage | None = None,
        head: Stage = gin.REQUIRED,
        seed_context_reach: str = "all",
        proposal_context_place: str = "after_grouping",
        initialization: Callable[["Detector"], None] | None = None,
    ) -> None:
        super().__init__()
        require_choice("Detector.seed_context_reach", seed_context_reach, ("all", "voting"))
        require_choice("Detector.proposal_context_place", proposal_context_place, ("after_grouping", "before_grouping"))
        self.in_channels, self.classes = in_channels, classes
        self.replaces_seeds, self.groups_first = seed_context_reach == "all", proposal_context_place == "after_grouping"

        self.backbone = backbone(in_channels)
        seeds = self.backbone.out_channels
        self.seed_context = seed_context and seed_context(seeds)
        self.voting = voting(seeds)
        self.clustering = clustering(self.voting.out_channels)
        clusters = self.clustering.out_channels
        self.grouping = grouping and grouping(clusters, seeds, getattr(self.backbone, "level_channels", ()))
        grouped = clusters if self.grouping is None else self.grouping.out_channels
        attended = grouped if self.groups_first else clusters
        self.proposal_context = proposal_context and proposal_context(attended)
        self.scene_context = scene_context and scene_context(grouped, attended, seeds)
        self.head = head(grouped, classes)
        if seed_context is None:
            unread(r"Detector\.seed_context_reach")
        if proposal_context is None or grouping is None:
            unread(r"Detector\.proposal_context_place")
        if initialization is not None:
            initialization(self)

    def forward(self, scenes: Data) -> Proposals:
        """Proposals for a scene or a batch with ``pos`` (N, 3) and ``x`` (N, in_channels)."""
        return self.trace(scenes).proposals

    def trace(self, scenes: Data) -> Trace:
        features = self.backbone(Points.of(scenes, self.in_channels))
        informed = _in_context(self.seed_context, features.seeds)
        seeds = informed if self.replaces_seeds else features.seeds
        votes = self.voting(seeds, informed.x)
        clusters = self.clustering(votes, seeds)

        grouped = clusters if self.groups_first else _in_context(self.proposal_context, clusters)
        if self.grouping is not None:
            grouped = self.grouping(grouped, dataclasses.replace(features, seeds=seeds))
        final = _in_context(self.proposal_context, grouped) if self.groups_first else grouped
        if self.scene_context is not None:  # It pools what went into the other two contexts.
            pooled = grouped if self.groups_first else clusters
            final = final.with_features(
                self.scene_context(final.x, pooled.x, features.seeds.x, final.batch, seeds.batch)
            )
        return Trace(features, votes, clusters, grouped, self.head(final))

    def loss(self, scenes: Data) -> Losses:
        """The weighted terms of every stage, for labelled scenes."""
        trace, truth = self.trace(scenes), Truth.of(scenes)
        if not self.head.predicts_yaw:  # Augmentation turns boxes, and such a head can only give their hulls.
            truth = dataclasses.replace(truth, boxes=hulls(truth.boxes))
        stages = self.backbone, self.voting, self.clustering, self.grouping, self.head
        return collect_losses(zip(stages, vars(trace).values(), strict=True), truth)


def _in_context(context: torch.nn.Module | None, points: Points) -> Points:
    return points if context is None else points.with_features(context(points.x, points.batch))
