"""What training and the commands ask of a model with the steps around it."""

import abc
from collections.abc import Callable, Mapping
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor
from torch_geometric.data import Data

from pgdet.datasets import Scenes
from pgdet.errors import InputError
from pgdet.models import ObjectClasses

# The gin scopes of a user's scans and of a benchmark, for the settings in which they differ.
DETECTION, EVALUATION = "detection", "evaluation"

Step = Callable[[Data, Generator], Data]


class Pipeline(abc.ABC):
    """A subclass builds its parts from the current gin bindings."""

    model: Any  # a torch module with `classes` and `loss(scenes)`
    criterion: str  # the figure by which one set of weights is better than another

    @staticmethod
    @abc.abstractmethod
    def classes_of(scenes: Scenes) -> ObjectClasses:
        """The classes that a model learns from these scenes."""

    @abc.abstractmethod
    def training_steps(self) -> list[Step]:
        """From a scene to what the model's ``loss`` takes. Only training builds them, so weights do not store them."""

    def require_trainable(self, scenes: Scenes) -> None:  # noqa: B027 (most need nothing)
        """Refuse data that this model cannot learn from."""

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


def usable_device(name: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from error
