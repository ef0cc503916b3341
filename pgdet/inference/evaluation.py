"""Scoring a detector on labelled scenes."""

from collections.abc import Callable

import numpy as np
import torch

from pgdet.datasets import Scenes
from pgdet.errors import InputError
from pgdet.inference.pipeline import Pipeline
from pgdet.metrics import AveragePrecision, Scores


def evaluate(pipeline: Pipeline, scenes: Scenes, seed: int = 0, on_scene: Callable[[], None] = lambda: None) -> Scores:
    """The scores for each of the data set's classes. One seed always draws the same points.

    Classes are matched by name. One that the model lacks scores 0, and one that the data lacks is ignored.
    """
    to_data_class = _class_map(pipeline.detector.classes.names, scenes)
    metric = AveragePrecision(len(scenes.classes))
    for index in range(len(scenes)):
        scene = scenes[index]
        boxes, scores, labels = pipeline.detect(pipeline.preprocessor(scene, np.random.default_rng([seed, index])))
        labels = to_data_class[labels]
        known = labels >= 0
        metric.add(boxes[known], scores[known], labels[known], scene.boxes, scene.labels)
        on_scene()
    result = metric.compute()
    if not result.box_counts.any():
        raise InputError(f"there is nothing to score: no scene has a labelled box ({scenes.description})")
    return result


def _class_map(model_names: tuple[str, ...], scenes: Scenes) -> torch.Tensor:
    index = {name: row for row, name in enumerate(scenes.classes.names)}
    rows = [index.get(scenes.aliases.get(name, name), -1) for name in model_names]
    if max(rows) < 0:
        raise InputError(f"the model's classes ({', '.join(model_names)}) include none of the data's")
    return torch.tensor(rows)
