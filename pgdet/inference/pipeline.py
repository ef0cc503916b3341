"""A detector with the steps before and after it, and its way to and from a weights file."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import gin
import torch
from torch import Tensor
from torch_geometric.data import Data

from pgdet.errors import InputError
from pgdet.inference.postprocessor import Postprocessor
from pgdet.io import Weights
from pgdet.models import Detector, ObjectClasses
from pgdet.transforms import Preprocessor
from pgdet.wiring import recording

STARTER_WEIGHTS = Path(__file__).parents[1] / "starter.safetensors"

# The gin scopes of the two ways to post-process.
DETECTION, EVALUATION = "detection", "evaluation"


@dataclasses.dataclass(frozen=True)
class Pipeline:
    preprocessor: Preprocessor
    detector: Detector
    postprocessor: Postprocessor

    @classmethod
    def build(cls, classes: ObjectClasses, purpose: str) -> "Pipeline":
        """An untrained one from the current gin bindings, for ``"detection"`` or ``"evaluation"``."""
        preprocessor = Preprocessor()
        with gin.config_scope(purpose):
            postprocessor = Postprocessor()
        return cls(preprocessor, Detector(preprocessor.channels, classes), postprocessor)

    @classmethod
    def build_storable(cls, classes: ObjectClasses) -> tuple["Pipeline", dict[str, str]]:
        """One for evaluation, with the bindings that rebuild it for either purpose."""
        with recording() as bindings:
            with gin.config_scope(DETECTION):
                Postprocessor()
            pipeline = cls.build(classes, EVALUATION)
        return pipeline, bindings

    @classmethod
    def restore(cls, weights: Weights, purpose: str) -> "Pipeline":
        """A trained one in evaluation mode. The file's bindings must be the current ones."""
        with torch.random.fork_rng(devices=[]):  # The initial values are thrown away.
            pipeline = cls.build(weights.classes, purpose)
        pipeline.load_tensors(weights.tensors)
        pipeline.detector.eval()
        return pipeline

    def load_tensors(self, tensors: Mapping[str, Tensor]) -> None:
        expected = self.detector.state_dict()
        for name in {**expected, **tensors}:
            wanted, given = (
                f"shape {tuple(side[name].shape)}" if name in side else "none" for side in (expected, tensors)
            )
            if wanted != given:
                raise InputError(
                    f"the weights do not fit the model: for {name} it takes {wanted}, and they have {given}"
                )
            if not tensors[name].isfinite().all():
                raise InputError(f"the weights are damaged: {name} holds NaN or infinity")
        self.detector.load_state_dict(tensors)

    @torch.no_grad()
    def detect(self, scene: Data) -> tuple[Tensor, Tensor, Tensor]:
        """Boxes, scores and labels in one preprocessed scene, best first, on the CPU."""
        device = next(self.detector.parameters()).device
        proposals = self.detector(Data(pos=scene.pos.to(device), x=scene.x.to(device)))
        rows, labels, scores = self.postprocessor(proposals, scene.pos)
        return proposals.boxes[rows].cpu(), scores.cpu(), labels.cpu()


def usable_device(name: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from error
