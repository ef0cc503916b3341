"""What each of torchrun's processes does for the tests: train every model, and refuse a batch that they cannot share.

torchrun --nproc-per-node 2 -m tests.training.in_two_processes FOLDER
"""

import contextlib
import json
import sys
from pathlib import Path

import torch

import pgdet.cli.train
from pgdet.cli import main
from pgdet.datasets import GeneratedRooms
from pgdet.distributed import joined, on_each, rank
from pgdet.training.job import Job
from pgdet.training.run import train
from pgdet.wiring import Overrides
from tests import helpers
from tests.training.runs import command

MODELS = *helpers.MODELS, "votenet_mmdet3d"
ROOMS = "GeneratedRooms.val_count = 3", "GeneratedRooms.points = 3000"
PARAMS = *ROOMS, "GeneratedRooms.train_count = 4", "Recipe.epochs = 2", "Recipe.batch_size = 2"


def job(model):
    if "labeller" in model:
        return Job(Overrides([f"models/{model}.gin"], [*PARAMS, "Blocks.points = 1100"]), "generated")
    files = f"models/{model}.gin", "experiments/small.gin", "experiments/brief.gin"
    return Job(Overrides(files, [*PARAMS, "Preprocessor.points = 1500", "Clustering.count = 32"]), "generated")


def with_hard_scenes(get):
    """Each process takes one scene at a step: one has no box, and one has its boxes out of any proposal's reach."""

    def hard(self, index):
        scene = get(self, index)
        if self.split == "train" and index < 2:
            count = index * len(scene.boxes)
            scene.boxes, scene.labels = scene.boxes[:count] + torch.eye(7)[2] * 5, scene.labels[:count]
            scene.box_count, scene.instance = torch.tensor([count]), torch.full_like(scene.instance, -1)
        return scene

    return hard


if __name__ == "__main__":
    folder, GeneratedRooms.get = Path(sys.argv[1]), with_hard_scenes(GeneratedRooms.get)
    with joined(torch.device("cpu")):
        for name in MODELS:
            setup = train(job(name), folder / name)
            first, second = on_each(setup.pipeline.model.state_dict)
            torch.testing.assert_close(first, second, rtol=0, atol=0)
        pgdet.cli.train.joined = contextlib.nullcontext  # They have joined already.
        assert main([*map(str, command(folder / "refused"))]) == 1
        visits = on_each(lambda: [index for _, index in setup.examples.loader(0, 0).sampler])
        if rank() == 0:
            (folder / "visits.json").write_text(json.dumps(visits))
