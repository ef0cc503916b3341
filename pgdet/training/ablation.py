"""Variants times seeds: a run for each, and its scores."""

import dataclasses
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gin
import torch

from pgdet.distributed import on_first, world_size
from pgdet.errors import InputError, require_count
from pgdet.inference.evaluation import summarise
from pgdet.io import read_weights
from pgdet.io.files import read_json, write_json
from pgdet.training.job import Job, Setup
from pgdet.training.run import train
from pgdet.training.run_folder import RunFolder, RunInUseError
from pgdet.wiring import Overrides, configured, part
from pgdet.wiring.files import SHIPPED, locate

Results = dict[str, dict[int, dict[str, Any]]]  # by variant and seed, as `summarise` gives them

_SCORES_FILE = "scores.json"

_log = logging.getLogger(__name__)


@part()
@dataclasses.dataclass
class Ablation:
    """An experiment. An entry of a variant is a gin file if it ends in ``.gin``, and else a binding.

    Args:
        variants: The entries of each, by name. The first is the baseline.
        common: Entries for all. Files come after a variant's own, and bindings before its own.
        repeats: Each run's score is the mean over this many draws of the validation points.
    """

    variants: Mapping[str, Sequence[str]] = gin.REQUIRED
    common: Sequence[str] = ()
    seeds: Sequence[int] = (0, 1, 2)
    repeats: int = 1

    def __post_init__(self) -> None:
        lists = [*self.variants.values(), self.common] if isinstance(self.variants, dict) and self.variants else [None]
        if not all(isinstance(own, list | tuple) and all(isinstance(each, str) for each in own) for own in lists):
            raise InputError("Ablation.variants must map names to lists of text, and Ablation.common be such a list")
        if len({_folder_name(name) for name in self.variants} - {""}) < len(self.variants):
            raise InputError("Ablation.variants need names that differ in their letters or digits")
        if not isinstance(self.seeds, list | tuple) or not 0 < len(set(self.seeds)) == len(self.seeds):
            raise InputError(f"Ablation.seeds must be a list of different numbers, not {self.seeds!r}")
        for seed in self.seeds:
            require_count("Ablation", 0, seeds=seed)
        require_count("Ablation", repeats=self.repeats)


def read_experiment(experiment: str | Path, base: Job) -> tuple[Ablation, dict[str, Job]]:
    own_params = [param for param in base.overrides.params if re.match(r"\s*Ablation\.", param)]
    with configured(Overrides([experiment], own_params)):
        ablation = Ablation()
    given = [*map(str, base.overrides.files), *(param for param in base.overrides.params if param not in own_params)]
    jobs = {
        name: dataclasses.replace(base, overrides=_overrides(entries, [*ablation.common, *given], locate(experiment)))
        for name, entries in ablation.variants.items()
    }
    return ablation, jobs


def ablate(experiment: str | Path, base: Job, out: Path, device: torch.device, workers: int = 0) -> Results:
    """Train and score the runs that ``out`` lacks. ``base`` has the data, and overrides for every variant.

    Runs that another process is busy with are left to it, and are missing from the results until it ends them.
    """
    ablation, jobs = read_experiment(experiment, base)
    if out.exists() and (not out.is_dir() or (any(out.glob("[!.]*")) and not (out / "runs").is_dir())):
        raise InputError(f"{out} is already there and is not an ablation's folder. Choose another --out")
    for name, job in jobs.items():  # A slip in the last variant must not wait for a day of training.
        try:
            validation = Setup.of(job).validation
        except InputError as error:
            raise InputError(f"variant {name}: {error}") from error
        if validation is None:
            raise InputError(f"{job.data}: an ablation needs a validation split, and --split train")

    paths = {(name, seed): out / f"runs/{_folder_name(name)}/seed-{seed}" for seed in ablation.seeds for name in jobs}
    for number, ((name, seed), path) in enumerate(paths.items(), 1):
        _log.info("run %d of %d: %s, seed %d", number, len(paths), name, seed)
        try:
            setup = train(dataclasses.replace(jobs[name], seed=seed), path, device, workers, resume=True)
        except RunInUseError as error:
            if world_size() > 1:
                raise
            _log.info("%s", error)
        else:
            _score(setup, RunFolder(path), ablation.repeats, device)

    results: Results = {name: {} for name in jobs}
    for (name, seed), path in paths.items():
        if scores := _stored_scores(path, ablation.repeats):
            results[name][seed] = scores
    if missing := len(paths) - sum(map(len, results.values())):
        _log.info("%d runs are with another process, which will write the tables", missing)
        return {}
    return results


def _overrides(own: Sequence[str], common: Sequence[str], experiment: Path) -> Overrides:
    files = [locate(entry, [experiment.parent, SHIPPED]) for entry in (*own, *common) if entry.endswith(".gin")]
    return Overrides(files, [entry for entry in (*common, *own) if not entry.endswith(".gin")])


def _folder_name(variant: str) -> str:
    return re.sub(r"[^\w+=.]+|^\.", "-", str(variant).lower()).strip("-.")


def _stored_scores(path: Path, repeats: int) -> dict[str, Any] | None:
    scores = read_json(path / _SCORES_FILE, "a run's scores") if (path / _SCORES_FILE).exists() else None
    return scores if scores and scores["seeds"] == list(range(repeats)) else None


def _score(setup: Setup, folder: RunFolder, repeats: int, device: torch.device) -> None:
    """Of the last weights. Those that did best on the validation split would flatter it."""
    pipeline, scenes = setup.pipeline, setup.validation
    if scenes is None or on_first(lambda: _stored_scores(folder.path, repeats)):
        return
    pipeline.load_tensors(on_first(lambda: read_weights(folder.weights).tensors))
    pipeline.model.eval().to(device)
    runs = [pipeline.evaluate(scenes, seed, "evaluating") for seed in range(repeats)]
    scores = {"data": scenes.description, "seeds": list(range(repeats))}
    scores |= summarise(runs, pipeline.classes_of(scenes).names)
    on_first(lambda: write_json(folder.path / _SCORES_FILE, scores))
