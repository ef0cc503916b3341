"""Detection accuracy."""

from pgdet.metrics.average_precision import AveragePrecision, Scores

__all__ = ["AveragePrecision", "Scores"]
