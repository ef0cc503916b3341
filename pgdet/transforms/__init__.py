"""From stored scenes to a model's input, as PyG transforms."""

from pgdet.transforms.augmentation import (
    Augmentation,
    BlockAugmentation,
    RandomColor,
    RandomMirror,
    RandomScale,
    RandomTurn,
)
from pgdet.transforms.base import RandomTransform
from pgdet.transforms.blocks import Blocks
from pgdet.transforms.geometry import PrecomputeGeometry
from pgdet.transforms.preprocessor import Preprocessor

__all__ = [
    "Augmentation",
    "BlockAugmentation",
    "Blocks",
    "PrecomputeGeometry",
    "Preprocessor",
    "RandomColor",
    "RandomMirror",
    "RandomScale",
    "RandomTransform",
    "RandomTurn",
]
