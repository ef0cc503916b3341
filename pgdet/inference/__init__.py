"""Running trained models: detection, evaluation, and import from other programs."""

from pgdet.inference.evaluation import evaluate
from pgdet.inference.importing import import_checkpoint
from pgdet.inference.pipeline import Pipeline
from pgdet.inference.postprocessor import Postprocessor
from pgdet.inference.predictor import Detections, Predictor, load

__all__ = ["Detections", "Pipeline", "Postprocessor", "Predictor", "evaluate", "import_checkpoint", "load"]
