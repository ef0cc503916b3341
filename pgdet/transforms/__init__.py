"""From stored scenes to a model's input, as PyG transforms."""

from pgdet.transforms.augmentation import Augmentation, RandomColor, RandomMirror, RandomScale, RandomTurn
from pgdet.transforms.base import RandomTransform
from pgdet.transforms.preprocessor import Preprocessor

__all__ = [
    "Augmentation",
    "Preprocessor",
    "RandomColor",
    "RandomMirror",
    "RandomScale",
    "RandomTransform",
    "RandomTurn",
]
