"""The one detector. Each published model is a gin file that fills its slots."""

import dataclasses
from collections.abc import Callable
from typing import Any

import gin
import torch
from torch_geometric.data import Data

from pgdet.boxes import hulls
from pgdet.errors import InputError
from pgdet.models.classes import ObjectClasses
from pgdet.models.records import Features, Losses, Points, Proposals, Truth
from pgdet.wiring import part

Stage = Callable[..., Any]  # Makes a module from the widths before it.


@dataclasses.dataclass(frozen=True)
class Trace:
    """The result of each stage."""

    features: Features
    votes: Points
    clusters: Points
    proposals: Proposals


@part("in_channels", "classes")
class Detector(torch.nn.Module):
    """Backbone, voting, clustering and head, in a chain.

    Each slot is given a class or function that makes its module. It is called with the width of the stage
    before, and the head also with the classes. The head has ``predicts_yaw`` and the others have
    ``out_channels``. A module with a method ``loss(its result, truth)`` adds those terms to the objective.

    ==========  ===========================================
    backbone    ``(points: Points) -> Features``
    voting      ``(seeds: Points) -> Points``
    clustering  ``(votes: Points, seeds: Points) -> Points``
    head        ``(clusters: Points) -> Proposals``
    ==========  ===========================================
    """

    def __init__(
        self,
        in_channels: int,
        classes: ObjectClasses,
        backbone: Stage = gin.REQUIRED,
        voting: Stage = gin.REQUIRED,
        clustering: Stage = gin.REQUIRED,
        head: Stage = gin.REQUIRED,
    ) -> None:
        super().__init__()
        self.in_channels, self.classes = in_channels, classes
        self.backbone = backbone(in_channels)
        self.voting = voting(self.backbone.out_channels)
        self.clustering = clustering(self.voting.out_channels)
        self.head = head(self.clustering.out_channels, classes)

    def forward(self, scenes: Data) -> Proposals:
        """Proposals for a scene or a batch with ``pos`` (N, 3) and ``x`` (N, in_channels)."""
        return self.trace(scenes).proposals

    def trace(self, scenes: Data) -> Trace:
        points = Points.of(scenes)
        if points.x.shape != (len(points.pos), self.in_channels):
            wanted = (len(points.pos), self.in_channels)
            raise InputError(f"this model needs x of shape {wanted}, not {tuple(points.x.shape)}")
        features = self.backbone(points)
        votes = self.voting(features.seeds)
        clusters = self.clustering(votes, features.seeds)
        return Trace(features, votes, clusters, self.head(clusters))

    def loss(self, scenes: Data) -> Losses:
        """The weighted terms of every stage, for labelled scenes."""
        trace, truth = self.trace(scenes), Truth.of(scenes)
        if not self.head.predicts_yaw:  # Augmentation turns boxes, and such a head can only give their hulls.
            truth = dataclasses.replace(truth, boxes=hulls(truth.boxes))
        stages = [
            (self.backbone, trace.features),
            (self.voting, trace.votes),
            (self.clustering, trace.clusters),
            (self.head, trace.proposals),
        ]
        losses: Losses = {}
        for stage, result in stages:
            for name, term in (stage.loss(result, truth) if hasattr(stage, "loss") else {}).items():
                losses[name] = losses[name] + term if name in losses else term
        return losses
