"""Running trained models: detection, labelling, evaluation, and import from other programs."""

from pgdet.inference.importing import import_checkpoint
from pgdet.inference.loading import load
from pgdet.inference.point_predictor import LabelledCloud, PointPredictor
from pgdet.inference.postprocessor import Postprocessor
from pgdet.inference.predictor import Detections, Predictor
from pgdet.inference.runtime import Runtime

__all__ = [
    "Detections",
    "LabelledCloud",
    "PointPredictor",
    "Postprocessor",
    "Predictor",
    "Runtime",
    "import_checkpoint",
    "load",
]
