"""Batches of augmented scenes. Each depends on the seed, the epoch and the scene alone."""

import copy
import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from torch.utils.data import DataLoader, Dataset, DistributedSampler
from torch_geometric.data import Batch, Data

from pgdet.datasets import Scenes
from pgdet.distributed import rank, world_size
from pgdet.errors import InputError
from pgdet.inference.pipeline import Step
from pgdet.training.recipe import Recipe


@dataclasses.dataclass
class Examples(Dataset[Data]):
    """It holds finished objects, since a worker that is spawned has no gin bindings."""

    scenes: Scenes
    steps: Sequence[Step]
    recipe: Recipe
    seed: int

    def __post_init__(self) -> None:
        size, parts = self.recipe.batch_size, world_size() * self.recipe.accumulate
        if size % parts:
            raise InputError(
                f"Recipe.batch_size = {size} is that of all processes together, and must be a multiple of "
                f"{parts}: {world_size()} processes x Recipe.accumulate = {self.recipe.accumulate}"
            )

    def __len__(self) -> int:
        return len(self.scenes) * self.recipe.repeats

    @property
    def steps_per_epoch(self) -> int:
        whole, rest = divmod(len(self), self.recipe.batch_size)
        return max(whole + (rest > 0 and not self.recipe.drop_last), 1)

    def __getitem__(self, visit: tuple[int, int]) -> Data:
        epoch, index = visit
        scene, rng = self.scenes[index % len(self.scenes)], np.random.default_rng([self.seed, epoch, index])
        for step in self.steps:
            scene = step(scene, rng)
        return scene

    def __getitems__(self, visits: list[tuple[int, int]]) -> Batch | Exception:
        """A bad file comes back as a value, since torch would wrap a worker's error in its traceback."""
        try:
            return Batch.from_data_list([self[visit] for visit in visits])
        except (InputError, OSError) as error:
            return error

    def loader(self, workers: int, epoch: int, pinned: bool = False) -> DataLoader[Data]:
        """This process's share of each batch, in as many parts as are accumulated."""
        visits = _Visits(self, world_size(), rank(), seed=self.seed)
        visits.count = math.ceil(min(len(self), self.steps_per_epoch * self.recipe.batch_size) / world_size())
        visits.set_epoch(epoch)  # Lightning starts the workers before it sets the epoch of a resumed run.
        return DataLoader(
            self,
            self.recipe.batch_size // world_size() // self.recipe.accumulate,
            sampler=visits,
            collate_fn=copy.copy,
            num_workers=workers,
            pin_memory=pinned,
            persistent_workers=workers > 0,
        )


class _Visits(DistributedSampler[tuple[int, int]]):
    """Shuffled (epoch, index) pairs, which is how workers learn the epoch."""

    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[int, int]]:
        order: list[Any] = list(super().__iter__())
        return ((self.epoch, index) for index in order[: self.count])
