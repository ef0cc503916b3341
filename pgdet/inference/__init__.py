"""Running trained models: detection, labelling, evaluation, and import from other programs."""

from pgdet.inference.importing import import_checkpoint
from pgdet.inference.loading import load
from pgdet.inference.point_predictor import LabelledCloud, PointPredictor
from pgdet.inference.postprocessor import Postprocessor
from pgdet.inference.predictor import Detections, Predictor

__all__ = ["Detections", "LabelledCloud", "PointPredictor", "Postprocessor", "Predictor", "import_checkpoint", "load"]
