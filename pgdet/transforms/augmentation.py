"""Augmentation that moves the boxes with the points."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch_geometric.data import Data

from pgdet.boxes import turn, wrap_angle
from pgdet.errors import InputError, require_choice, require_positive, require_share
from pgdet.transforms.base import RandomTransform, take_points
from pgdet.wiring import part


@part()
class Augmentation(RandomTransform):
    """The ``steps`` in turn, and then the ``color_steps`` if the scene has colour."""

    def __init__(self, steps: Sequence[RandomTransform] = (), color_steps: Sequence[RandomTransform] = ()) -> None:
        self.steps, self.color_steps = list(steps), list(color_steps)
        if not all(isinstance(step, RandomTransform) for step in self.steps + self.color_steps):
            raise InputError("Augmentation's steps must be RandomTransform objects, as in [@RandomTurn()]")

    def apply(self, scene: Data, rng: Generator) -> Data:
        for step in self.steps + (self.color_steps if "color" in scene else []):
            scene = step(scene, rng)
        return scene


@part()
class RandomMirror(RandomTransform):
    """Negates each of the ``axes``, half of the time."""

    def __init__(self, axes: str = "xy") -> None:
        require_choice("RandomMirror.axes", axes, ("x", "y", "xy"))
        self.axes = axes

    def apply(self, scene: Data, rng: Generator) -> Data:
        for axis in self.axes:
            if rng.random() < 0.5:
                signs = scene.pos.new_tensor([-1, 1, 1] if axis == "x" else [1, -1, 1])
                centers, sizes, yaw = scene.boxes.split(3, dim=1)
                scene.pos = scene.pos * signs
                scene.boxes = torch.cat([centers * signs, sizes, wrap_angle(math.pi * (axis == "x") - yaw)], dim=1)
        return scene


@part()
class RandomTurn(RandomTransform):
    """Turns the scene about the z axis by up to ``degrees`` either way."""

    def __init__(self, degrees: float = 180.0) -> None:
        self.limit = math.radians(abs(degrees))

    def apply(self, scene: Data, rng: Generator) -> Data:
        angle = scene.pos.new_tensor(rng.uniform(-self.limit, self.limit))
        centers, sizes, yaw = scene.boxes.split(3, dim=1)
        scene.pos = turn(scene.pos, angle)
        scene.boxes = torch.cat([turn(centers, angle), sizes, wrap_angle(yaw + angle)], dim=1)
        return scene


@part()
class RandomScale(RandomTransform):
    """Scales points, boxes and heights by one factor between ``low`` and ``high``."""

    def __init__(self, low: float = 0.85, high: float = 1.15) -> None:
        require_positive("RandomScale", low=low, high=high)
        self.low, self.high = sorted([low, high])

    def apply(self, scene: Data, rng: Generator) -> Data:
        factor = rng.uniform(self.low, self.high)
        scene.pos = scene.pos * factor
        scene.boxes = torch.cat([scene.boxes[:, :6] * factor, scene.boxes[:, 6:]], dim=1)
        if "height" in scene:
            scene.height = scene.height * factor
        return scene


@part()
class RandomColor(RandomTransform):
    """Varies each channel's ``gain`` and ``shift`` and each point's brightness (``jitter``) by up to these
    amounts, and turns a share of the points black (``dropout``)."""

    def __init__(self, gain: float = 0.2, shift: float = 0.05, jitter: float = 0.025, dropout: float = 0.3) -> None:
        self.gain, self.shift, self.jitter, self.dropout = map(float, (gain, shift, jitter, dropout))

    def apply(self, scene: Data, rng: Generator) -> Data:
        color = scene.color.numpy() * (1 + self.gain * rng.uniform(-1, 1, 3)) + self.shift * rng.uniform(-1, 1, 3)
        color += self.jitter * rng.uniform(-1, 1, (len(color), 1))
        color = color.clip(0, 1) * (rng.random((len(color), 1)) >= self.dropout)
        scene.color = torch.from_numpy(color.astype(np.float32))
        return scene


@part()
class BlockAugmentation(RandomTransform):
    """PointNet++'s, for a labeller. A random share of a block's points, up to ``dropout``, is replaced by its first
    and not ``counted``. Then the block is turned by up to ``degrees``."""

    def __init__(self, dropout: float = 0.875, degrees: float = 180.0) -> None:
        require_share("BlockAugmentation", dropout=dropout)
        self.dropout, self.turn = dropout, RandomTurn(degrees)

    def apply(self, scene: Data, rng: Generator) -> Data:
        kept = rng.random(len(scene.pos)) >= rng.uniform(0, self.dropout)
        scene = take_points(scene, np.arange(len(kept)) * kept)
        scene.counted = scene.counted & torch.from_numpy(kept)
        return self.turn(scene, rng)
