"""Training. ``train`` itself is in :mod:`pgdet.training.run`, since Lightning is slow to import."""

from pgdet.training.recipe import CosineDecay, Recipe, StepDecay

__all__ = ["CosineDecay", "Recipe", "StepDecay"]
