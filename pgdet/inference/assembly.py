"""From gin bindings, or a weights file, to a pipeline."""

import gin
import torch

from pgdet.errors import require_choice
from pgdet.inference.detection import DetectionPipeline
from pgdet.inference.labelling import LabellingPipeline
from pgdet.inference.pipeline import DETECTION, EVALUATION, Pipeline
from pgdet.inference.postprocessor import Postprocessor
from pgdet.inference.runtime import KEY_PREFIX
from pgdet.io import Weights
from pgdet.models import ObjectClasses
from pgdet.wiring import part, recording, unread

_TASKS: dict[str, type[Pipeline]] = {"detection": DetectionPipeline, "labelling": LabellingPipeline}


@part()
def task(name: str = "detection") -> type[Pipeline]:
    """What the model is for: ``"detection"`` or ``"labelling"``."""
    require_choice("task.name", name, tuple(_TASKS))
    return _TASKS[name]


def build(classes: ObjectClasses, scope: str) -> Pipeline:
    """An untrained pipeline from the current bindings, which post-processes as the scope says."""
    if task() is LabellingPipeline:
        return LabellingPipeline(classes)
    return DetectionPipeline(classes, _postprocessor(scope))


def build_storable(classes: ObjectClasses) -> tuple[Pipeline, dict[str, str]]:
    """One for evaluation, with the bindings that rebuild it for either scope."""
    with recording() as bindings:
        pipeline = build(classes, EVALUATION)
        if isinstance(pipeline, DetectionPipeline):
            _postprocessor(DETECTION)
    return pipeline, {key: value for key, value in bindings.items() if not key.startswith(KEY_PREFIX)}


def restore(weights: Weights, scope: str) -> Pipeline:
    """A trained one in evaluation mode. The file's bindings must be the current ones."""
    with torch.random.fork_rng(devices=[]):  # The initial values are thrown away.
        pipeline = build(weights.classes, scope)
    unread(r"Assigner\..*|.*[._](weight|balance|beta)|ForegroundSampler\.labels|Labeller\.dropout|.*\.initialization")
    unread(r"Blocks\.min_.*")
    pipeline.load_tensors(weights.tensors)
    pipeline.model.eval()
    return pipeline


def _postprocessor(scope: str) -> Postprocessor:
    with gin.config_scope(scope):
        return Postprocessor()
