"""Transforms whose randomness can be handed in."""

import abc
import copy

import numpy as np
import torch
from numpy.random import Generator
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform


class RandomTransform(BaseTransform):
    """A PyG transform that draws from the generator it is given, or else from torch's global one."""

    def __call__(self, data: Data, rng: Generator | None = None) -> Data:
        return super().__call__(data) if rng is None else self.apply(copy.copy(data), rng)

    def forward(self, data: Data) -> Data:
        return self.apply(data, np.random.default_rng(int(torch.randint(2**62, ()))))

    @abc.abstractmethod
    def apply(self, scene: Data, rng: Generator) -> Data:
        """Replace the attributes of a shallow copy. Its tensors are shared, so they must not be changed."""


def take_points(scene: Data, rows: np.ndarray) -> Data:
    """A shallow copy with these rows of all that a scene has for each point."""
    scene = copy.copy(scene)
    for key in "pos", "color", "height", "instance", "point_labels", "counted":
        if key in scene:
            scene[key] = torch.from_numpy(scene[key].numpy().take(rows, axis=0))
    return scene
