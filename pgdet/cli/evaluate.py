"""``pgdet evaluate``"""

import argparse
import functools
import logging
from typing import Any

import numpy as np
import torch

from pgdet import BUNDLED_WEIGHTS
from pgdet.cli.arguments import data_hints
from pgdet.cli.tables import print_table
from pgdet.datasets import Scenes, open_dataset
from pgdet.distributed import joined, on_first, rank
from pgdet.errors import InputError
from pgdet.inference.assembly import restore
from pgdet.inference.detection import DetectionPipeline
from pgdet.inference.evaluation import summarise
from pgdet.inference.pipeline import EVALUATION
from pgdet.inference.runtime import usable_device
from pgdet.inference.saved_predictions import save_predictions, score_predictions
from pgdet.io import read_weights
from pgdet.io.files import write_json
from pgdet.wiring import Overrides, configured

_Outcome = tuple[Scenes, list[Any], tuple[str, ...], dict[str, Any]]  # data, each run's scores, classes, and sources

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    with joined(usable_device(args.device)) as device:
        scenes, runs, names, source = _score_saved(args) if args.predictions else _score_model(args, device)
        if rank() > 0:
            return
    _log.info("evaluated on %s", scenes.description)
    summary = summarise(runs, names)
    _show(summary)
    if args.out:
        write_json(args.out, {**source, "data": scenes.description, **summary})
    if args.plot:
        from pgdet.view.plots import plot_precision_recall  # Matplotlib is slow to import.

        plot_precision_recall(args.plot, runs, names)


def _score_model(args: argparse.Namespace, device: torch.device) -> _Outcome:
    weights = read_weights(path := args.weights or BUNDLED_WEIGHTS)
    with configured(Overrides(args.gin_file, args.gin_param), weights.bindings):
        pipeline = restore(weights, EVALUATION)
        scenes = open_dataset(args.data, args.split, **data_hints(args))
    pipeline.move_to(device)
    if (args.plot or args.save_predictions) and not isinstance(pipeline, DetectionPipeline):
        raise InputError("--plot and --save-predictions are for detectors, and these weights are a labeller's")
    keep = {}
    if folder := args.save_predictions:
        if args.repeats > 1 or on_first(lambda: folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
            raise InputError(f"--save-predictions {folder}: needs a new or empty folder, and a single run")
        keep["on_found"] = functools.partial(save_predictions, folder, scenes, weights.classes.names)
    seeds = list(range(args.seed, args.seed + args.repeats))
    runs = [pipeline.evaluate(scenes, seed, f"evaluating with seed {seed}", **keep) for seed in seeds]
    return scenes, runs, pipeline.classes_of(scenes).names, {"weights": str(path), "seeds": seeds}


def _score_saved(args: argparse.Namespace) -> _Outcome:
    if args.weights or args.save_predictions or args.repeats > 1:
        raise InputError("--predictions runs no model, so it takes no --weights, --repeats or --save-predictions")
    with configured(Overrides(args.gin_file, args.gin_param)):
        scenes = open_dataset(args.data, args.split, **data_hints(args))
    runs = [score_predictions(args.predictions, scenes)]
    return scenes, runs, DetectionPipeline.classes_of(scenes).names, {"predictions": str(args.predictions)}


def _show(summary: dict[str, Any]) -> None:
    rows = [[name, *(f"{round(value, 1)}" for value in row.values())] for name, row in summary["classes"].items()]
    print_table(["class", *next(iter(summary["classes"].values()))], rows)
    print()
    for name, values in summary["runs"].items():
        spread = f" (s.d. {np.std(values, ddof=1):.1f} over {len(values)} seeds)" if len(values) > 1 else ""
        print(f"{name}: {summary[name]:.1f}{spread}")
    if summary["classes_left_out"]:
        print(f"Left out of the means, with nothing to score: {', '.join(summary['classes_left_out'])}")
