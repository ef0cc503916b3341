"""The detector and its stages, as gin parts."""

from pgdet.models.assignment import Assigner
from pgdet.models.backbone import Level, PointNet2
from pgdet.models.classes import ObjectClasses
from pgdet.models.clustering import Clustering
from pgdet.models.coders import HeadingBins, SizeClusters
from pgdet.models.detector import Detector, Trace
from pgdet.models.head import BoxHead
from pgdet.models.records import Features, Points, Proposals, Truth
from pgdet.models.voting import Voting

__all__ = [
    "Assigner",
    "BoxHead",
    "Clustering",
    "Detector",
    "Features",
    "HeadingBins",
    "Level",
    "ObjectClasses",
    "PointNet2",
    "Points",
    "Proposals",
    "SizeClusters",
    "Trace",
    "Truth",
    "Voting",
]
