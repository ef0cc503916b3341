"""Sampling and neighbour search over ragged batches. Every backend returns the same indices."""

from pgdet.ops.backends import use_backend
from pgdet.ops.search import ball_query, fps, knn

__all__ = ["ball_query", "fps", "knn", "use_backend"]
