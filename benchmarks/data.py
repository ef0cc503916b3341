"""Loading scenes, and scoring detections."""

import argparse
import dataclasses
import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.timing import Row, milliseconds, one_thread, within
from benchmarks.work import untrained
from pgdet.datasets import Scenes, open_dataset
from pgdet.datasets.prepared import Manifest, write_scene
from pgdet.metrics import AveragePrecision
from pgdet.training import Recipe
from pgdet.training.loading import Examples
from pgdet.transforms.base import take_points

LOADING_MS, SCORING_MS = 5, 5000
_VERTICES = 150_000  # of a typical scan, all of which `pgdet prepare` keeps


def rows(args: argparse.Namespace) -> Iterator[Row]:
    export = open_dataset(args.data, "all")
    with tempfile.TemporaryDirectory() as folder, one_thread():
        for kind, scenes in {"VoteNet's export": export, "prepared": _prepared(export, Path(folder))}.items():
            for name in "VoteNet", "surface-biased":
                examples = Examples(scenes, untrained(name, scenes).steps, Recipe(), 0)
                load = functools.partial(_load_all, examples)
                ms = milliseconds({name: load}, args.rounds)[name] / len(scenes)
                yield {"work": f"a scene for {name}, {kind}, one core", "ms": within(ms, LOADING_MS)}
    ms = milliseconds({"mAP": scoring(5050)}, 1, warm=False)["mAP"]
    yield {"work": "mAP of 5,050 scenes, 1,000 yawed detections each", "ms": within(ms, SCORING_MS)}


def _load_all(examples: Examples) -> None:
    for index in range(len(examples)):
        examples[0, index]


def _prepared(export: Scenes, folder: Path) -> Scenes:
    for scene in export:
        write_scene(folder, take_points(scene, np.arange(_VERTICES) % len(scene.pos)))
    dataclasses.replace(Manifest("scannet", "v2", {}), scenes=list(export.names)).write(folder)
    return open_dataset(folder, "all")


def scoring(scene_count: int) -> Any:
    """As the published protocol gives them: 100 boxes about the 8 true ones, each once for each of 10 classes."""
    scenes = []
    for _ in range(50):
        truth = torch.rand(8, 7) * torch.tensor([4, 4, 0.5, 1.5, 1.5, 1, 6]) + torch.tensor([0, 0, 0, 0.4, 0.4, 0.4, 0])
        boxes = (truth[torch.randint(8, (100,))] + 0.12 * torch.randn(100, 7)).repeat(10, 1)
        scenes.append((boxes, torch.rand(1000), torch.arange(1000) // 100, truth, torch.randint(10, (8,))))

    def score() -> None:
        metric = AveragePrecision(10)
        for index in range(scene_count):
            metric.add(*scenes[index % len(scenes)])
        metric.compute()

    return score
