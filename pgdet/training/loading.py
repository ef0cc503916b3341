"""Batches of augmented scenes. Each depends on the seed, the epoch and the scene alone."""

import copy
import dataclasses
from collections.abc import Iterator

import numpy as np
from torch.utils.data import DataLoader, Dataset, DistributedSampler
from torch_geometric.data import Batch, Data

from pgdet.datasets import Scenes
from pgdet.errors import InputError
from pgdet.inference.pipeline import Pipeline
from pgdet.training.recipe import Recipe
from pgdet.transforms import RandomTransform


@dataclasses.dataclass
class Examples(Dataset[Data]):
    scenes: Scenes
    pipeline: Pipeline
    augmentation: RandomTransform
    recipe: Recipe
    seed: int

    def __len__(self) -> int:
        return len(self.scenes) * self.recipe.repeats

    def __getitem__(self, visit: tuple[int, int]) -> Data:
        epoch, index = visit
        rng = np.random.default_rng([self.seed, epoch, index])
        return self.pipeline.example(self.scenes[index % len(self.scenes)], self.augmentation, rng)

    def __getitems__(self, visits: list[tuple[int, int]]) -> Batch | Exception:
        """A bad file comes back as a value, since torch would wrap a worker's error in its traceback."""
        try:
            return Batch.from_data_list([self[visit] for visit in visits])
        except (InputError, OSError) as error:
            return error

    def loader(self, workers: int) -> DataLoader[Data]:
        return DataLoader(
            self,
            self.recipe.batch_size,
            sampler=_Visits(self, num_replicas=1, rank=0, seed=self.seed),
            collate_fn=copy.copy,
            drop_last=self.recipe.drop_last and len(self) > self.recipe.batch_size,
            num_workers=workers,
            persistent_workers=workers > 0,
        )


class _Visits(DistributedSampler[tuple[int, int]]):
    """Shuffled (epoch, index) pairs, which is how workers learn the epoch."""

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((self.epoch, index) for index in super().__iter__())  # type: ignore[misc]
