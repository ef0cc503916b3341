"""What training and the commands ask of a model with the steps around it."""

import abc
from collections.abc import Callable, Mapping
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor
from torch_geometric.data import Batch, Data

from pgdet.datasets import Scenes
from pgdet.errors import InputError
from pgdet.inference.runtime import Runtime, usable_device
from pgdet.models import ObjectClasses
from pgdet.models.records import to_device
from pgdet.transforms import PrecomputeGeometry

# The gin scopes of a user's scans and of a benchmark, for the settings in which they differ.
DETECTION, EVALUATION = "detection", "evaluation"

Step = Callable[[Data, Generator], Data]


class Pipeline(abc.ABC):
    """A subclass builds its parts from the current gin bindings."""

    criterion: str  # the figure by which one set of weights is better than another

    def __init__(self, model: Any) -> None:
        """The model is a torch module with ``classes``, ``backbone`` and ``loss(scenes)``."""
        self.model, self.runtime = model, Runtime()
        self.runtime.prepare(model)

    @staticmethod
    @abc.abstractmethod
    def classes_of(scenes: Scenes) -> ObjectClasses:
        """The classes that a model learns from these scenes."""

    @abc.abstractmethod
    def training_steps(self) -> list[Step]:
        """From a scene to what the model's ``loss`` takes. Only training builds them, so weights do not store them."""

    def require_trainable(self, scenes: Scenes, validation: Scenes | None) -> None:  # noqa: B027 (most need nothing)
        """Refuse data that this model cannot learn from, or be scored on."""

    def prepare_training(self, scenes: Scenes) -> None:  # noqa: B027
        """Take what the model needs to know of the training data as a whole."""

    @abc.abstractmethod
    def evaluate(self, scenes: Scenes, seed: int = 0, doing: str | None = None) -> Any:
        """Scores for the data's classes, with ``headline``, ``by_class`` and ``counts``. One seed gives one result.

        ``doing`` is the title of a progress bar.
        """

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def move_to(self, device: str | torch.device) -> None:
        self.model.to(usable_device(device))

    def last_steps(self, device: torch.device) -> list[Any]:
        """What the CPU does to a preprocessed scene, for a model on this device."""
        return [PrecomputeGeometry(self.model.backbone)] if self.runtime.precomputes(device) else []

    def infer(self, *scenes: Data) -> Any:
        """The model's result for preprocessed scenes. Both are on the CPU."""
        return self.run(self.model, *scenes).cpu()

    def run(self, method: Callable[[Data], Any], *scenes: Data) -> Any:
        device = self.device
        for step in self.last_steps(device):
            scenes = tuple(map(step, scenes))
        with self.runtime.inferring(device):
            return method(to_device(Batch.from_data_list(scenes) if scenes[1:] else scenes[0], device))

    def load_tensors(self, tensors: Mapping[str, Tensor]) -> None:
        expected = self.model.state_dict()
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
        self.model.load_state_dict(tensors)
