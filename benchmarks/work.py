"""The models and the steps that the benchmarks time."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch, Data

from pgdet.datasets import Scenes
from pgdet.inference import assembly
from pgdet.models.records import to_device
from pgdet.wiring import Overrides, configured

FILES = {
    "VoteNet": "experiments/votenet_scannet.gin",
    "MLCVNet": "experiments/mlcvnet_scannet.gin",
    "GCE": "experiments/gce_votenet_scannet.gin",
    "RBGNet": "experiments/rbgnet_scannet.gin",
    "surface-biased": "experiments/surface_biased_scannet.gin",
    "labeller": "models/labeller.gin",
}


def untrained(name: str, scenes: Scenes, more_files: Sequence[str] = (), params: Sequence[str] = ()) -> Any:
    """The published model's pipeline. With one seed, it always has the same weights."""
    torch.manual_seed(0)
    with configured(Overrides([FILES[name], *more_files], params)):
        pipeline: Any = assembly.build(assembly.task().classes_of(scenes), "evaluation")
        pipeline.steps = pipeline.training_steps()
    return pipeline


def examples(scenes: Iterable[Data], steps: Sequence[Any], count: int) -> list[Data]:
    made = list(itertools.islice(itertools.cycle(scenes), count))
    for step in steps:
        made = [step(scene, np.random.default_rng(number)) for number, scene in enumerate(made)]
    return made


def sparse_and_dense(scenes: Scenes) -> dict[str, Data]:
    """The scans with the largest and the smallest footprint. The latter's balls are the fullest."""
    ranked = sorted(scenes, key=lambda scene: np.ptp(scene.pos[:, :2].numpy(), axis=0).prod())
    return {"sparse": ranked[-1], "dense": ranked[0]}


def autocast(device: torch.device, precision: str) -> contextlib.AbstractContextManager[Any]:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16")


def training_step(model: Any, scenes: list[Data], device: torch.device, precision: str) -> Callable[[], bool]:
    """From a batch on the host, through the loss and its check, to new weights. The rate is 0, so the work stays."""
    optimizer = torch.optim.AdamW(model.to(device).parameters(), 0.0, fused=True)
    batch = Batch.from_data_list(scenes)
    batch = batch.pin_memory() if device.type == "cuda" else batch

    def step() -> bool:
        optimizer.zero_grad()
        with autocast(device, precision):
            total = torch.stack(list(model.train().loss(to_device(batch, device)).values())).sum()
        finite = bool(total.isfinite())
        total.backward()
        optimizer.step()
        return finite

    return step
