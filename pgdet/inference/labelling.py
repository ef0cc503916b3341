"""A labeller with the steps before and after it."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch_geometric.data import Data

from pgdet.datasets import Scenes
from pgdet.errors import InputError
from pgdet.inference.evaluation import score_scenes
from pgdet.inference.pipeline import Pipeline, Step
from pgdet.io.benchmark_classes import POINT_CALIBRATION, POINT_CLASSES
from pgdet.metrics import LabelAccuracy, LabelScores
from pgdet.models import Labeller, ObjectClasses
from pgdet.models.sampling import require_input_points
from pgdet.transforms import BlockAugmentation, Blocks

BLOCKS_AT_ONCE = 4


class LabellingPipeline(Pipeline):
    criterion = "voxel accuracy"

    def __init__(self, classes: ObjectClasses) -> None:
        super().__init__(Labeller(classes))
        self.blocks = Blocks()
        require_input_points(self.model, self.blocks.points)

    @staticmethod
    def classes_of(scenes: Scenes) -> ObjectClasses:
        if scenes.point_classes is None:
            raise InputError(f"a labeller needs a class for each point, which this data lacks ({scenes.description})")
        return scenes.point_classes

    def prepare_training(self, scenes: Scenes) -> None:
        self.model.weigh_classes(
            sum(scene.point_labels.bincount(minlength=len(self.model.classes)) for scene in scenes)
        )

    def training_steps(self) -> list[Step]:
        return [self.blocks, BlockAugmentation()]

    def label_some(self, pos: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        """The points of an upright scene that its blocks draw, and their classes."""
        rows, labels = map(torch.cat, zip(*self._tiles(pos, rng, skip_slivers=False), strict=True))
        return pos[rows], labels

    def evaluate(self, scenes: Scenes, seed: int = 0, doing: str | None = None) -> LabelScores:
        """PointNet++'s protocol, which scores the points that each tile draws."""
        classes = self.classes_of(scenes)
        if classes != self.model.classes:
            raise InputError(f"the model's classes are not those of the data ({scenes.description})")

        def tally(index: int) -> LabelAccuracy:
            metric = LabelAccuracy(len(classes), POINT_CALIBRATION if classes == POINT_CLASSES else None)
            scene = scenes[index]
            for rows, labels in self._tiles(scene.pos, np.random.default_rng([seed, index]), skip_slivers=True):
                metric.add(scene.pos[rows], labels, scene.point_labels[rows])
            return metric

        return score_scenes(scenes, tally, doing)

    def _tiles(self, pos: Tensor, rng: Generator, skip_slivers: bool) -> Iterator[tuple[Tensor, Tensor]]:
        """For each tile, the rows drawn within its column and their predicted classes."""
        tiles = self.blocks.tiles(pos, rng, skip_slivers)
        while some := list(itertools.islice(tiles, BLOCKS_AT_ONCE)):
            logits = self.infer(*(Data(pos=pos.index_select(0, rows).float()) for rows, _ in some))
            for (rows, counted), labels in zip(some, logits.argmax(1).view(len(some), -1), strict=True):
                yield rows[counted], labels[counted]
