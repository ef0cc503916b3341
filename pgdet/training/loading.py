"""Batches of augmented scenes. Each depends on the seed, the epoch and the scene alone."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from torch.utils.data import Dataset, DistributedSampler
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from pgdet.datasets import Scenes
from pgdet.transforms import Augmentation, Preprocessor


@dataclasses.dataclass
class Examples(Dataset[Data]):
    scenes: Scenes
    preprocessor: Preprocessor
    augmentation: Augmentation
    seed: int

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, visit: tuple[int, int]) -> Data:
        epoch, index = visit
        rng = np.random.default_rng([self.seed, epoch, index])
        scene = self.preprocessor.sample(self.scenes[index], rng)
        return self.preprocessor.add_features(self.augmentation(scene, rng))

    def loader(self, batch_size: int, workers: int) -> DataLoader:
        sampler = _Visits(self, num_replicas=1, rank=0, seed=self.seed)
        return DataLoader(self, batch_size, sampler=sampler, num_workers=workers, persistent_workers=workers > 0)


class _Visits(DistributedSampler[tuple[int, int]]):
    """Shuffled (epoch, index) pairs, which is how workers learn the epoch."""

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((self.epoch, index) for index in super().__iter__())  # type: ignore[misc]
