"""Layers for any PyG model. They take flat ``x``, ``pos`` and ``batch`` tensors and know nothing of gin."""

from pgdet.nn.batch_norm import WeightedBatchNorm
from pgdet.nn.feature_propagation import FeaturePropagation
from pgdet.nn.mlp import SharedMLP
from pgdet.nn.set_abstraction import SetAbstraction
from pgdet.nn.vote_clustering import VoteClustering

__all__ = ["FeaturePropagation", "SetAbstraction", "SharedMLP", "VoteClustering", "WeightedBatchNorm"]
