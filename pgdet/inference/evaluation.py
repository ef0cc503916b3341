"""Scoring a data set, and summing up repeats."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from pgdet.datasets import Scenes
from pgdet.distributed import shared_out
from pgdet.errors import InputError
from pgdet.metrics import AveragePrecision, LabelScores, Scores


def score_scenes(scenes: Scenes, tally: Callable[[int], Any], doing: str | None) -> Any:
    """Merge each scene's metric. They are merged in order, so the number of processes changes nothing."""
    metric, *others = shared_out(tally, len(scenes), doing)
    for other in others:
        metric.merge(other)
    result = metric.compute()
    if not result.counts.any():
        raise InputError(f"there is nothing to score: no scene has labelled {result.counted} ({scenes.description})")
    return result


def class_map(names: Sequence[str], data_names: Sequence[str], aliases: Mapping[str, str]) -> Tensor:
    """Each name's class in the data, or -1."""
    index = {name: row for row, name in enumerate(data_names)}
    return torch.tensor([index.get(aliases.get(name, name), -1) for name in names], dtype=torch.long)


def box_tally(scene: Data, class_count: int, boxes: Tensor, scores: Tensor, labels: Tensor) -> AveragePrecision:
    """Detections labelled -1 are of a class that the data lacks, and are ignored."""
    metric, known = AveragePrecision(class_count), labels >= 0
    metric.add(boxes[known], scores[known], labels[known], scene.boxes, scene.labels)
    return metric


def summarise(runs: Sequence[Scores | LabelScores], names: Sequence[str]) -> dict[str, Any]:
    """Percentages, averaged over the runs."""
    counts, tables = runs[0].counts, [run.by_class() for run in runs]
    means = {column: 100 * np.mean([table[column] for table in tables], axis=0) for column in tables[0]}
    figures = {name: [100 * float(run.headline()[name]) for run in runs] for name in runs[0].headline()}
    classes = {
        names[label]: {runs[0].counted: int(counts[label]), **{name: float(row[label]) for name, row in means.items()}}
        for label in np.flatnonzero(counts).tolist()
    }
    return {
        **{name: float(np.mean(values)) for name, values in figures.items()},
        "runs": figures,
        "classes": classes,
        "classes_left_out": [name for name in names if name not in classes],
    }
