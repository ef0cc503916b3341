"""Time VoteNet's inference beside the two baselines, and hold it to its targets.

python -m benchmarks.inference --weights votenet.safetensors SCAN...
"""

import argparse
import concurrent.futures
import functools
import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import pgdet
from benchmarks.baselines import BEST_PARTS, STOCK, Baseline
from benchmarks.timing import milliseconds, parse_arguments, verdict
from pgdet import ops
from pgdet.cli.tables import print_table
from pgdet.io import read_scan

TIMES_STOCK, TIMES_BEST_PARTS, TIMES_FPSAMPLE = 10, 4, 4
ADDED_MEGABYTES = 300


def compare(predictor: pgdet.inference.Predictor, path: Path, rounds: int) -> list[tuple[str, float, float, float]]:
    """Rows of what is compared, its time, pgdet's time, and the target for their ratio."""
    preprocessor, detector = predictor.pipeline.preprocessor, predictor.model
    scene = preprocessor(read_scan(path), np.random.default_rng(0))
    points, count = scene.pos.numpy(), detector.backbone.levels[0].centers

    best = Baseline(detector, BEST_PARTS)
    tasks: dict[str, Callable[[], object]] = {
        "pgdet": lambda: predictor(points),
        "stock": functools.partial(Baseline(detector, STOCK), scene),
        "best": functools.partial(best, scene),
        "fps": lambda: ops.fps(scene.pos, count),
        "fpsample": lambda: best.search.sample(points, count),
    }
    with torch.inference_mode():
        times = milliseconds(tasks, rounds)
    return [
        ("stock", times["stock"], times["pgdet"], TIMES_STOCK),
        ("best public parts", times["best"], times["pgdet"], TIMES_BEST_PARTS),
        ("FPS by fpsample", times["fpsample"], times["fps"], TIMES_FPSAMPLE),
    ]


def added_megabytes(weights: Path, scans: list[Path]) -> float:
    """In a new process on Linux: the peak while detecting, kernels loaded, over the size with just the model."""

    def megabytes(field: str) -> float:
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000

    predictor = pgdet.load(weights)
    before = megabytes("VmRSS")
    for scan in scans * 5:
        predictor(scan)
    return megabytes("VmHWM") - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, required=True, help="a VoteNet that takes no colour")
    args = parse_arguments(parser)

    predictor, rows, missed = pgdet.load(args.weights), [], False
    for scan in args.scans:
        for name, theirs, ours, target in compare(predictor, scan, args.rounds):
            missed |= theirs / ours < target
            outcome = verdict(target, theirs / ours >= target)
            rows.append([scan.stem, name, f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.1f}x", outcome])
    print_table(["scan", "against", "its ms", "pgdet ms", "ratio", "target"], rows)

    if sys.platform == "linux":
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            added = pool.submit(added_megabytes, args.weights, args.scans).result()
        missed |= added >= ADDED_MEGABYTES
        print(f"\nInference adds {added:.0f} MB to the process (target: under {ADDED_MEGABYTES}).")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
