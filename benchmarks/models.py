"""Time each detector from array to boxes, beside VoteNet on the same scan, and hold it to its target.

python -m benchmarks.models --weights votenet.safetensors --model MLCVNet=mlcvnet.safetensors ... SCAN...

The weights matter: they decide where rays reach, and so how many anchors hit something.
"""

import argparse
import functools
import sys
from collections.abc import Callable
from pathlib import Path

import torch

import pgdet
from benchmarks.timing import milliseconds, parse_arguments, verdict
from pgdet.cli.tables import print_table
from pgdet.io import read_scan

TIMES_VOTENET = {"MLCVNet": 1.2, "GCE": 3.0, "RBGNet": 3.0, "surface-biased": 3.0}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, required=True, help="VoteNet's")
    parser.add_argument("--model", action="append", required=True, metavar="NAME=W", help=", ".join(TIMES_VOTENET))
    args = parse_arguments(parser)
    paths = {"VoteNet": args.weights, **dict(model.split("=", 1) for model in args.model)}
    predictors = {name: pgdet.load(path) for name, path in paths.items()}

    rows, missed = [], False
    for path in args.scans:
        scan = read_scan(path)
        points = torch.cat([scan.pos, scan.color], dim=1).float().numpy()
        tasks: dict[str, Callable[[], object]] = {name: functools.partial(p, points) for name, p in predictors.items()}
        times = milliseconds(tasks, args.rounds)
        for name, time in times.items():
            ratio, target = time / times["VoteNet"], TIMES_VOTENET.get(name)
            missed |= target is not None and ratio > target
            rows.append(
                [path.stem, name, f"{time:.1f}", f"{ratio:.2f}x", verdict(target, ratio <= target) if target else ""]
            )
    print_table(["scan", "model", "ms", "of VoteNet's", "target"], rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
