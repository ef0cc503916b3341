"""What a model expects to have been done to a scene."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch_geometric.data import Data

from pgdet.errors import InputError, require_choice, require_count
from pgdet.transforms.base import RandomTransform, take_points
from pgdet.wiring import part

_FLOOR_QUANTILE = 0.0099


@part()
class Preprocessor(RandomTransform):
    """Draws ``points`` points in random order, and gives them ``x``: colour if used, then height if used.

    The order matters, since balls take their first points. Points repeat only if the scene has too few.

    Args:
        points: How many to draw.
        height: Whether the height above the floor is a feature.
        color: Whether ``(color - color_mean) * color_scale`` is, for colours in [0, 1].
    """

    def __init__(
        self,
        points: int = 40000,
        height: bool = True,
        color: bool = False,
        color_mean: Sequence[float] = (0.5, 0.5, 0.5),
        color_scale: float = 1.0,
    ) -> None:
        require_count("Preprocessor", points=points)
        require_choice("Preprocessor.height", height, (True, False))
        require_choice("Preprocessor.color", color, (True, False))
        self.points, self.height, self.color = points, height, color
        self.color_mean, self.color_scale = torch.tensor(color_mean).reshape(3), float(color_scale)
        self.channels = 3 * color + height

    def apply(self, scene: Data, rng: Generator) -> Data:
        return self.add_features(self.sample(scene, rng))

    def sample(self, scene: Data, rng: Generator) -> Data:
        """The first half: the drawn points with the ``color`` and ``height`` that augmentation may change."""
        if self.color and "color" not in scene:
            raise InputError("this model needs colour, and the scan has none")
        scene, count = copy.copy(scene), len(scene.pos)
        floor = float(np.quantile(scene.pos[:, 2].numpy(), _FLOOR_QUANTILE))
        rows = rng.choice(count, self.points, replace=count < self.points)
        if not self.color:
            scene.color = None
        scene = take_points(scene, rows)
        scene.pos = scene.pos.float()
        if self.height:
            scene.height = scene.pos[:, 2:] - floor
        return scene

    def add_features(self, scene: Data, rng: Generator | None = None) -> Data:
        """The second half: ``color`` and ``height`` become ``x``."""
        scene, columns = copy.copy(scene), [scene.pos[:, :0]]
        if self.color:
            columns.append((scene.pop("color") - self.color_mean) * self.color_scale)
        if self.height:
            columns.append(scene.pop("height"))
        scene.x = torch.cat(columns, dim=1)
        return scene
