"""``pgdet evaluate``"""

import argparse
import logging
import sys
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from pgdet.cli.tables import print_table
from pgdet.datasets import open_dataset
from pgdet.inference import Pipeline, evaluate
from pgdet.inference.pipeline import EVALUATION, STARTER_WEIGHTS, usable_device
from pgdet.io import read_weights
from pgdet.io.files import write_json
from pgdet.metrics import Scores
from pgdet.wiring import Overrides, configured

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    path = args.weights or STARTER_WEIGHTS
    weights = read_weights(path)
    with configured(Overrides(args.gin_file, args.gin_param), weights.bindings):
        pipeline = Pipeline.restore(weights, EVALUATION)
        scenes = open_dataset(args.data, args.split)
    pipeline.detector.to(usable_device(args.device))

    seeds = list(range(args.seed, args.seed + args.repeats))
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        bar = progress.add_task("evaluating", total=len(seeds) * len(scenes))
        runs = [evaluate(pipeline, scenes, seed, lambda: progress.advance(bar)) for seed in seeds]
    _log.info("evaluated on %s", scenes.description)

    summary = {
        "weights": str(path),
        "data": scenes.description,
        "seeds": seeds,
        **_summary(runs, scenes.classes.names),
    }
    _show(summary, runs[0].thresholds)
    if args.out:
        write_json(args.out, summary)


def _summary(runs: list[Scores], names: tuple[str, ...]) -> dict[str, Any]:
    """Percentages, averaged over the runs."""
    counts = runs[0].box_counts
    summary: dict[str, Any] = {
        "classes": {name: {"boxes": int(count)} for name, count in zip(names, counts, strict=True) if count},
        "classes_without_boxes": [name for name, count in zip(names, counts, strict=True) if not count],
        "runs": {},
    }
    for row, threshold in enumerate(runs[0].thresholds):
        summary["runs"][f"mAP@{threshold}"] = [100 * run.mean_ap[row] for run in runs]
        summary[f"mAP@{threshold}"] = 100 * np.mean([run.mean_ap[row] for run in runs])
        summary[f"mean recall@{threshold}"] = 100 * np.mean([run.mean_recall[row] for run in runs])
        for label in np.flatnonzero(counts):
            entry = summary["classes"][names[label]]
            entry[f"AP@{threshold}"] = 100 * np.mean([run.ap[row, label] for run in runs])
            entry[f"recall@{threshold}"] = 100 * np.mean([run.recall[row, label] for run in runs])
    return summary


def _show(summary: dict[str, Any], thresholds: tuple[float, ...]) -> None:
    columns = [f"{figure}@{threshold}" for figure in ("AP", "recall") for threshold in thresholds]
    rows = [
        [name, str(entry["boxes"]), *(f"{entry[column]:.1f}" for column in columns)]
        for name, entry in summary["classes"].items()
    ]
    print_table(["class", "boxes", *columns], rows)
    print()
    for name, values in summary["runs"].items():
        spread = f" (s.d. {np.std(values, ddof=1):.1f} over {len(values)} seeds)" if len(values) > 1 else ""
        print(f"{name}: {summary[name]:.1f}{spread}")
    if summary["classes_without_boxes"]:
        print(f"Left out of the means, having no true box: {', '.join(summary['classes_without_boxes'])}")
