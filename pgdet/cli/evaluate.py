"""``pgdet evaluate``"""

import argparse
import logging
import sys
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from pgdet.cli.arguments import data_hints
from pgdet.cli.tables import print_table
from pgdet.datasets import open_dataset
from pgdet.inference.assembly import STARTER_WEIGHTS, restore
from pgdet.inference.pipeline import EVALUATION
from pgdet.io import read_weights
from pgdet.io.files import write_json
from pgdet.metrics import LabelScores, Scores
from pgdet.wiring import Overrides, configured

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    path = args.weights or STARTER_WEIGHTS
    weights = read_weights(path)
    with configured(Overrides(args.gin_file, args.gin_param), weights.bindings):
        pipeline = restore(weights, EVALUATION)
        scenes = open_dataset(args.data, args.split, **data_hints(args))
    pipeline.move_to(args.device)

    seeds = list(range(args.seed, args.seed + args.repeats))
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        bar = progress.add_task("evaluating", total=len(seeds) * len(scenes))
        runs = [pipeline.evaluate(scenes, seed, lambda: progress.advance(bar)) for seed in seeds]
    _log.info("evaluated on %s", scenes.description)

    summary = _summary(runs, pipeline.classes_of(scenes).names)
    if args.out:
        write_json(args.out, {"weights": str(path), "data": scenes.description, "seeds": seeds, **summary})
    _show(summary)


def _summary(runs: list[Scores | LabelScores], names: tuple[str, ...]) -> dict[str, Any]:
    """Percentages, averaged over the runs."""
    counts, tables = runs[0].counts, [run.by_class() for run in runs]
    means = {column: 100 * np.mean([table[column] for table in tables], axis=0) for column in tables[0]}
    figures = {name: [100 * run.headline()[name] for run in runs] for name in runs[0].headline()}
    classes = {
        names[label]: {runs[0].counted: int(counts[label]), **{column: row[label] for column, row in means.items()}}
        for label in np.flatnonzero(counts)
    }
    return {
        **{name: np.mean(values) for name, values in figures.items()},
        "runs": figures,
        "classes": classes,
        "classes_left_out": [name for name in names if name not in classes],
    }


def _show(summary: dict[str, Any]) -> None:
    rows = [[name, *(f"{round(value, 1)}" for value in row.values())] for name, row in summary["classes"].items()]
    print_table(["class", *next(iter(summary["classes"].values()))], rows)
    print()
    for name, values in summary["runs"].items():
        spread = f" (s.d. {np.std(values, ddof=1):.1f} over {len(values)} seeds)" if len(values) > 1 else ""
        print(f"{name}: {summary[name]:.1f}{spread}")
    if summary["classes_left_out"]:
        print(f"Left out of the means, with nothing to score: {', '.join(summary['classes_left_out'])}")
