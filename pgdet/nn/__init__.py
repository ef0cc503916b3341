"""Layers for any PyG model. They take flat ``x``, ``pos`` and ``batch`` tensors and know nothing of gin."""

from pgdet.nn.batch_norm import WeightedBatchNorm
from pgdet.nn.cgnl import CGNL
from pgdet.nn.feature_propagation import FeaturePropagation
from pgdet.nn.foreground_sampling import ForegroundSampling
from pgdet.nn.group_encoding import GroupContextualEncoding
from pgdet.nn.mlp import SharedMLP
from pgdet.nn.ray_grouping import RayGrouping
from pgdet.nn.scene_context import GlobalSceneContext
from pgdet.nn.set_abstraction import SetAbstraction
from pgdet.nn.vote_clustering import VoteClustering

__all__ = [
    "CGNL",
    "FeaturePropagation",
    "ForegroundSampling",
    "GlobalSceneContext",
    "GroupContextualEncoding",
    "RayGrouping",
    "SetAbstraction",
    "SharedMLP",
    "VoteClustering",
    "WeightedBatchNorm",
]
