"""``run.json``: what a run was given, and where it ran."""

import dataclasses
import datetime
import hashlib
import importlib.metadata
import platform
from pathlib import Path
from typing import Any

import torch

import pgdet
from pgdet.datasets import GENERATORS
from pgdet.distributed import world_size
from pgdet.errors import InputError
from pgdet.inference.runtime import KEY_PREFIX
from pgdet.io.files import read_json, reading
from pgdet.training.job import Job, Setup
from pgdet.wiring import Overrides, is_default

FORMAT_VERSION = 1
_LIBRARIES = "torch", "torch-geometric", "lightning", "numpy", "numba", "gin-config"
_MAY_CHANGE = KEY_PREFIX, "pgdet.Recipe.accumulate", "pgdet.Recipe.validate_every"


@dataclasses.dataclass(frozen=True)
class RunRecord:
    seed: int
    data: str
    split: str
    hints: dict[str, str]
    description: str
    fingerprints: dict[str, str]  # of the scenes for training and for validation
    start_weights: str | None
    start_weights_sha256: str | None
    settings: dict[str, str]
    sittings: list[dict[str, Any]]  # the start, and each resumption
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, job: Job, setup: Setup, device: torch.device) -> "RunRecord":
        splits = {"training": setup.examples.scenes, "validation": setup.validation}
        sitting = {
            "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "device": device.type,
            "processes": world_size(),
            "accumulate": setup.examples.recipe.accumulate,
            "threads": torch.get_num_threads(),
            "versions": {
                "pgdet": pgdet.__version__,
                "python": platform.python_version(),
                **{name: importlib.metadata.version(name) for name in _LIBRARIES},
            },
        }
        return cls(
            job.seed,
            job.data if job.data in GENERATORS else str(Path(job.data).resolve()),
            job.split,
            {name: value for name, value in job.hints.items() if value is not None},
            setup.examples.scenes.description,
            {name: scenes.fingerprint() for name, scenes in splits.items() if scenes is not None},
            str(job.weights.resolve()) if job.weights else None,
            hashlib.sha256(job.weights.read_bytes()).hexdigest() if job.weights else job.weights_sha256,
            setup.settings,
            [sitting],
        )

    @classmethod
    def read(cls, path: Path) -> "RunRecord":
        with reading(path, "a run's record"):
            content = read_json(path, "a run's record")
            if content["format_version"] > FORMAT_VERSION:
                raise InputError(f"written in format {content['format_version']}, which needs a newer pgdet")
            return cls(**content)

    def job(self) -> Job:
        """To resume with. It has no weights, since only a run with no checkpoint yet needs that file."""
        return Job(
            Overrides(), self.data, self.split, self.seed, self.hints, None, self.start_weights_sha256, self.settings
        )

    def continued_by(self, other: "RunRecord", folder: Path) -> "RunRecord":
        """This record with the other's sitting. That must be of the same job, but for how it is run."""
        # A later release may have further settings, whose defaults do what was done without them.
        keys = [*self.settings, *(key for key, text in other.settings.items() if not is_default(key, text))]
        fixed = (key for key in keys if not key.startswith(_MAY_CHANGE))
        pairs: dict[str, tuple[object, object]] = {
            "the seed": (self.seed, other.seed),
            "the SHA-256 of --weights": (self.start_weights_sha256, other.start_weights_sha256),
            **{key: (self.settings.get(key, "unused"), other.settings.get(key, "unused")) for key in fixed},
        }
        for name, (own, given) in sorted(pairs.items(), key=lambda item: "unused" in item[1]):
            if own != given:
                raise InputError(f"{folder}: its run has {name} = {own}, not {given}, so this cannot go on with it")
        if self.fingerprints != other.fingerprints:
            raise InputError(f"{folder}: its run began on other scenes or labels ({self.description}) than these")
        return dataclasses.replace(self, settings=other.settings, sittings=self.sittings + other.sittings)
