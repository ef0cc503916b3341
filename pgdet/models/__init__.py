"""The detector, the labeller and their stages, as gin parts."""

from pgdet.models.assignment import Assigner
from pgdet.models.backbone import Level, PointNet2
from pgdet.models.classes import ObjectClasses
from pgdet.models.clustering import Clustering
from pgdet.models.coders import DirectSizes, HeadingBins, SizeClusters
from pgdet.models.contexts import InSeries
from pgdet.models.detector import Detector, Trace
from pgdet.models.head import BoxHead
from pgdet.models.initialization import rbgnet_initialization
from pgdet.models.labeller import Labeller
from pgdet.models.rays import RayGrouper
from pgdet.models.records import Features, Points, Proposals, Truth
from pgdet.models.sampling import ForegroundSampler
from pgdet.models.voting import Voting

__all__ = [
    "Assigner",
    "BoxHead",
    "Clustering",
    "Detector",
    "DirectSizes",
    "Features",
    "ForegroundSampler",
    "HeadingBins",
    "InSeries",
    "Labeller",
    "Level",
    "ObjectClasses",
    "PointNet2",
    "Points",
    "Proposals",
    "RayGrouper",
    "SizeClusters",
    "Trace",
    "Truth",
    "Voting",
    "rbgnet_initialization",
]
