"""Scenes that are made on demand."""

import numpy as np

from pgdet.datasets.scenes import SPLITS, Scenes
from pgdet.errors import require_choice, require_count


class GeneratedScenes(Scenes):
    """Each is a function of the seed, the split and its number. The splits share none."""

    def __init__(self, split: str, train_count: int, val_count: int, seed: int) -> None:
        super().__init__()
        require_choice("the split", split, SPLITS)
        require_count(type(self).__name__, train_count=train_count, val_count=val_count)
        require_count(type(self).__name__, 0, seed=seed)
        self.split, self.seed = split, seed
        counts = {"train": train_count * (split != "val"), "val": val_count * (split != "train")}
        self.names = [f"{own}-{index}" for own, count in counts.items() for index in range(count)]

    def generator(self, index: int) -> np.random.Generator:
        split, number = self.names[index].split("-")
        return np.random.default_rng([self.seed, split == "val", int(number)])

    def fingerprint(self, count: int | None = None) -> str:
        """The settings fix the scenes, so a few of them show whether the generator has changed."""
        return super().fingerprint(min(len(self), 4))
