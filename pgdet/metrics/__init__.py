"""Detection and labelling accuracy."""

from pgdet.metrics.average_precision import AveragePrecision, Scores
from pgdet.metrics.label_accuracy import LabelAccuracy, LabelScores

__all__ = ["AveragePrecision", "LabelAccuracy", "LabelScores", "Scores"]
