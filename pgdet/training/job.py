"""What a run is to do, and the parts that it builds for that."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import torch

from pgdet.datasets import Scenes, open_dataset
from pgdet.errors import InputError
from pgdet.inference.assembly import build_storable, task
from pgdet.inference.pipeline import Pipeline
from pgdet.io import read_weights
from pgdet.training.loading import Examples
from pgdet.training.recipe import Recipe
from pgdet.wiring import Overrides, binds_any, configured, recording


@dataclasses.dataclass(frozen=True)
class Job:
    overrides: Overrides
    data: str
    split: str = "train"
    seed: int = 0
    hints: Mapping[str, str | None] = dataclasses.field(default_factory=dict)  # those of `open_dataset`
    weights: Path | None = None  # to start from
    weights_sha256: str | None = None  # of those that an earlier run started from
    settings: Mapping[str, str] | None = None  # an earlier run's, beneath the overrides


def names_model(overrides: Overrides) -> bool:
    return binds_any(overrides, "Detector.backbone", "Labeller.backbone")


@dataclasses.dataclass(frozen=True)
class Setup:
    """A job's parts, with the model at its random start."""

    pipeline: Pipeline
    examples: Examples
    validation: Scenes | None
    bindings: dict[str, str]  # those that rebuild the model
    settings: dict[str, str]  # all of them

    @classmethod
    def of(cls, job: Job) -> "Setup":
        base, overrides = job.settings, job.overrides
        if base is None and job.weights and not names_model(overrides):
            base = read_weights(job.weights).bindings
            overrides = Overrides(["recipes/finetune.gin", *overrides.files], overrides.params)
        if base is None and not job.overrides.files:
            raise InputError(
                "name a model and its data, as in --gin_file models/votenet.gin --gin_file data/scannet.gin"
            )
        with configured(overrides, base), recording() as settings:
            scenes = open_dataset(job.data, job.split, **job.hints)
            validates = scenes.has_validation and job.split == "train"
            validation = open_dataset(job.data, "val", **job.hints) if validates else None
            torch.manual_seed(job.seed)
            pipeline, bindings = build_storable(task().classes_of(scenes))
            examples = Examples(scenes, pipeline.training_steps(), Recipe(), job.seed)
        pipeline.require_trainable(scenes, validation)
        return cls(pipeline, examples, validation, bindings, settings)
