"""A detector with the steps before and after it."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch_geometric.data import Data

from pgdet.datasets import Scenes
from pgdet.errors import InputError
from pgdet.inference.pipeline import Pipeline
from pgdet.inference.postprocessor import Postprocessor
from pgdet.metrics import AveragePrecision, Scores
from pgdet.models import Detector, ObjectClasses
from pgdet.models.sampling import require_input_points
from pgdet.transforms import Augmentation, Preprocessor, RandomTransform
from pgdet.wiring import unread


class DetectionPipeline(Pipeline):
    make_augmentation = Augmentation

    def __init__(self, classes: ObjectClasses, postprocessor: Postprocessor) -> None:
        self.preprocessor, self.postprocessor = Preprocessor(), postprocessor
        self.model = Detector(self.preprocessor.channels, classes)
        require_input_points(self.model, self.preprocessor.points)
        if not self.preprocessor.color:
            unread(r"Preprocessor\.color_.*|RandomColor\..*|Augmentation\.color_steps")

    @staticmethod
    def classes_of(scenes: Scenes) -> ObjectClasses:
        if scenes.classes is None:
            raise InputError(f"a detector needs boxes, which this data lacks ({scenes.description})")
        return scenes.classes

    def prepare_training(self, scenes: Scenes) -> None:
        if scenes.yawed and not self.model.head.predicts_yaw:
            raise InputError(f"the model predicts no yaw, but the boxes are yawed ({scenes.description})")

    def example(self, scene: Data, augmentation: RandomTransform, rng: Generator) -> Data:
        return self.preprocessor.add_features(augmentation(self.preprocessor.sample(scene, rng), rng))

    @torch.no_grad()
    def detect(self, scene: Data, rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
        """Boxes, scores and labels in one upright scene, best first, on the CPU."""
        scene, device = self.preprocessor(scene, rng), self.device
        proposals = self.model(Data(pos=scene.pos.to(device), x=scene.x.to(device)))
        rows, labels, scores = self.postprocessor(proposals, scene.pos)
        return proposals.boxes[rows].cpu(), scores.cpu(), labels.cpu()

    def evaluate(self, scenes: Scenes, seed: int = 0, on_scene: Callable[[], None] = lambda: None) -> Scores:
        """Classes are matched by name. One that the model lacks scores 0, and one that the data lacks is ignored."""
        classes = self.classes_of(scenes)
        to_data_class = _class_map(self.model.classes.names, classes.names, scenes.aliases)
        metric = AveragePrecision(len(classes))
        for index in range(len(scenes)):
            scene = scenes[index]
            boxes, scores, labels = self.detect(scene, np.random.default_rng([seed, index]))
            labels = to_data_class[labels]
            known = labels >= 0
            metric.add(boxes[known], scores[known], labels[known], scene.boxes, scene.labels)
            on_scene()
        result = metric.compute()
        if not result.counts.any():
            raise InputError(f"there is nothing to score: no scene has a labelled box ({scenes.description})")
        return result


def _class_map(model_names: tuple[str, ...], data_names: tuple[str, ...], aliases: Mapping[str, str]) -> Tensor:
    index = {name: row for row, name in enumerate(data_names)}
    rows = [index.get(aliases.get(name, name), -1) for name in model_names]
    if max(rows) < 0:
        raise InputError(f"the model's classes ({', '.join(model_names)}) include none of the data's")
    return torch.tensor(rows)
