"""Variants times seeds: a run for each, and its scores."""

import collections
import dataclasses
import logging
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gin
import torch

from pgdet.distributed import on_first, world_size
from pgdet.errors import DivergedError, InputError, require_count
from pgdet.inference.evaluation import summarise
from pgdet.io import read_weights
from pgdet.io.files import read_json, write_json
from pgdet.training.job import Job, Setup, names_model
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
        common: Entries for all. Files that name a model come first, then other files, then bindings. Within each
            kind a variant's own come last, and so prevail.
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


def ablate(
    experiment: str | Path, base: Job, out: Path, device: torch.device, workers: int | None = None
) -> tuple[Results, list[str]]:
    """Train and score the runs that ``out`` lacks. ``base`` has the data, and overrides for every variant.

    A run that another process is busy with comes last, and is waited for. Returns the results, and the variants that
    have none since a run diverged.
    """
    ablation, jobs = read_experiment(experiment, base)
    if out.exists() and (not out.is_dir() or (any(out.glob("[!.]*")) and not (out / "runs").is_dir())):
        raise InputError(f"{out} is already there and is not an ablation's folder. Choose another --out")
    _require_sound(jobs)

    scores, diverged = {}, []
    pending = collections.deque((name, seed) for seed in ablation.seeds for name in jobs)
    total, waiting = len(pending), set()
    while pending:
        name, seed = run = pending.popleft()
        folder = RunFolder(out / f"runs/{_folder_name(name)}/seed-{seed}")
        try:
            if on_first(folder.in_use):
                raise RunInUseError(f"{folder.path}: another process is training there")
            _log.info("run %d of %d: %s, seed %d", total - len(pending), total, name, seed)
            setup = train(dataclasses.replace(jobs[name], seed=seed), folder.path, device, workers, resume=True)
            scores[run] = _scores(setup, folder, ablation.repeats, device)
        except RunInUseError as error:
            if run in waiting:
                time.sleep(1)
            else:
                _log.info("%s, so it comes last", error)
            waiting.add(run)
            pending.append(run)
        except DivergedError as error:
            if world_size() > 1:  # The others are in the middle of a step.
                raise
            _log.warning("%s, seed %d: %s", name, seed, error)
            diverged.append(name)
    results = {name: {seed: scores[name, seed] for seed in ablation.seeds} for name in jobs if name not in diverged}
    return results, list(dict.fromkeys(diverged))


def _require_sound(jobs: Mapping[str, Job]) -> None:
    """A slip in the last variant must not wait for a day of training."""
    seen: dict[str, str] = {}
    for name, job in jobs.items():
        try:
            setup = Setup.of(job)
        except InputError as error:
            raise InputError(f"variant {name}: {error}") from error
        if setup.validation is None:
            raise InputError(f"{job.data}: an ablation needs a validation split, and --split train")
        if (twin := seen.setdefault(str(setup.settings), name)) != name:
            raise InputError(f"the variants {twin} and {name} end up with the same settings")


def _overrides(own: Sequence[str], common: Sequence[str], experiment: Path) -> Overrides:
    entries = *common, *own
    files = [locate(entry, [experiment.parent, SHIPPED]) for entry in entries if entry.endswith(".gin")]
    files.sort(key=lambda file: not names_model(Overrides([file])))
    return Overrides(files, [entry for entry in entries if not entry.endswith(".gin")])


def _folder_name(variant: str) -> str:
    return re.sub(r"[^\w+=.]+|^\.", "-", str(variant).lower()).strip("-.")


def _scores(setup: Setup, folder: RunFolder, repeats: int, device: torch.device) -> dict[str, Any]:
    """Of the last weights. Those that did best on the validation split would flatter it."""
    pipeline, scenes, path = setup.pipeline, setup.validation, folder.path / _SCORES_FILE
    assert scenes is not None
    scores: dict[str, Any] = on_first(lambda: read_json(path, "a run's scores") if path.exists() else {})
    if scores.get("seeds") != list(range(repeats)):
        pipeline.load_tensors(on_first(lambda: read_weights(folder.weights).tensors))
        pipeline.model.eval().to(device)
        runs = [pipeline.evaluate(scenes, seed, "evaluating") for seed in range(repeats)]
        scores = {"data": scenes.description, "seeds": list(range(repeats))}
        scores |= summarise(runs, pipeline.classes_of(scenes).names)
        on_first(lambda: write_json(path, scores))
    return scores
