"""From stored scenes to a model's input, as PyG transforms."""

from pgdet.transforms.augmentation import (
    Augmentation,
    RandomColor,
    RandomDropout,
    RandomMirror,
    RandomScale,
    RandomTurn,
)
from pgdet.transforms.base import RandomTransform
from pgdet.transforms.blocks import Blocks
from pgdet.transforms.preprocessor import Preprocessor

__all__ = [
    "Augmentation",
    "Blocks",
    "Preprocessor",
    "RandomColor",
    "RandomDropout",
    "RandomMirror",
    "RandomScale",
    "RandomTransform",
    "RandomTurn",
]
