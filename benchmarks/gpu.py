"""Time training and inference on a GPU beside the stock stack and dense PyTorch, and hold them to their targets.

python -m benchmarks.gpu [--out FILE.md]
"""

import argparse
import copy
import functools
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data

from benchmarks.baselines import DENSE_TORCH, STOCK, Baseline
from benchmarks.timing import milliseconds, verdict
from benchmarks.work import autocast, examples, training_step, untrained
from pgdet.datasets import GeneratedRooms
from pgdet.inference.runtime import usable_device
from pgdet.models.records import to_device
from pgdet.ops.backends import works_on

TIMES_STOCK = 3
AIMS = "On an H100 the aims are 1,000 VoteNet scenes a second in training, and under 5 ms for one scan."
_WAYS = {
    "pgdet": [],  # with whatever is installed
    "pgdet, no extension": ["Runtime.backend = 'triton'"],
    "pgdet, all on the GPU": ["Runtime.backend = 'triton'", "Runtime.precompute = False"],
    "pgdet, compiled": ["Runtime.backend = 'triton'", "Runtime.compile = True"],
}

_Tasks = dict[str, Callable[[], object]]


def contestants(name: str, precision: str, ways: Sequence[str], args: argparse.Namespace) -> dict[str, _Tasks]:
    """For training and for one scan, each contestant's task."""
    rooms, device = GeneratedRooms("train", yawed=False, points=50_000), args.device
    training: _Tasks = {}
    scan: _Tasks = {}
    for way in ways:
        pipeline = untrained(name, rooms, args.gin_file, [*_WAYS[way], f"Runtime.precision = '{precision}'"])
        scenes = examples(rooms, pipeline.steps, args.batch)
        one = Data(pos=scenes[0].pos, x=scenes[0].x)
        if way == ways[0]:
            stacks = {"dense PyTorch": DENSE_TORCH} | ({"stock": STOCK} if args.has_stock else {})
            for rival, stack in stacks.items():
                training[rival] = training_step(Baseline(pipeline.model, stack), scenes, device, precision)
                model = Baseline(pipeline.model, stack).to(device).eval()
                scan[rival] = functools.partial(_infer, model, one, device, precision)
        ahead = examples(scenes, pipeline.last_steps(device), args.batch)
        training[way] = pipeline.runtime.active()(training_step(pipeline.model, ahead, device, precision))
        if not pipeline.runtime.compile:
            pipeline = copy.deepcopy(pipeline)
            pipeline.model.eval()
            scan[way] = functools.partial(pipeline.infer, one)
    return {f"step of {args.batch} scenes": training, "one scan": scan}


@torch.no_grad()
def _infer(model: Baseline, scene: Data, device: torch.device, precision: str) -> Any:
    with autocast(device, precision):
        return model(to_device(scene, device)).cpu()


def rows_of(name: str, precision: str, ways: Sequence[str], args: argparse.Namespace) -> list[list[str]]:
    rows = []
    for work, tasks in contestants(name, precision, ways, args).items():
        times = milliseconds(tasks, args.rounds)
        for who, ms in times.items():
            leads = [times[rival] / ms if rival in times else None for rival in ("stock", "dense PyTorch")]
            target = f"{TIMES_STOCK}x{verdict(leads[0] >= TIMES_STOCK)}" if who in list(_WAYS)[:2] and leads[0] else ""
            rate = f"{1000 * (1 if work == 'one scan' else args.batch) / ms:.0f}"
            rows.append(
                [name, precision, work, who, f"{ms:.1f}", rate, *(f"{x:.1f}x" if x else "" for x in leads), target]
            )
    return rows


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu.md"))
    parser.add_argument("--device", type=usable_device, default="cuda")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--gin_file", action="append", default=[], help="after each model's own")
    parser.add_argument("--compile", action="store_true", help="also time VoteNet under torch.compile, last")
    args, start = parser.parse_args(argv), time.monotonic()
    warnings.filterwarnings("ignore", "The usage of `scatter")
    on_gpu = args.device.type == "cuda"
    args.has_stock = on_gpu and works_on("torch_cluster", args.device)
    ways = list(_WAYS)[: 3 if on_gpu and works_on("triton", args.device) else 1]

    header = "model | precision | work | stack | ms | scenes/s | lead over stock | over dense | target"
    lines = [
        f"{torch.cuda.get_device_name(args.device) if on_gpu else 'CPU'}, torch {torch.__version__}, generated rooms, "
        f"untrained weights, median of {args.rounds} warm runs. Both kinds of work start on the host. A scan's time "
        "includes any geometry that the CPU precomputes; a step's does not, since the loader's workers do that.",
        AIMS,
        "" if args.has_stock else "\ntorch-cluster is missing for this device, so the stock stack was not timed.\n",
        f"| {header} |",
        "|---" * 9 + "|",
    ]
    jobs = [(name, precision, ways) for name in ("VoteNet", "surface-biased") for precision in ("float32", "bfloat16")]
    print(*lines, sep="\n")
    for job in jobs + [("VoteNet", "bfloat16", ["pgdet, compiled"])] * args.compile:
        lines += (new := [f"| {' | '.join(row)} |" for row in rows_of(*job, args)])
        print(*new, sep="\n")
        args.out.write_text("\n".join(lines) + "\n")  # What is measured stays, should the time run out.
    print(f"\nWrote {args.out} in {time.monotonic() - start:.0f} s.")
    return int(any("MISSED" in line for line in lines))


if __name__ == "__main__":
    sys.exit(main())
