"""How the benchmarks measure and report."""

import argparse
import statistics
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TypeVar

import torch

_Name = TypeVar("_Name", bound=Hashable)


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("scans", nargs="+", type=Path, help="Z-up scans in metres")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print(f"torch {torch.__version__}, {args.threads} threads, float32, median of {args.rounds} warm runs\n")
    return args


def milliseconds(tasks: dict[_Name, Callable[[], object]], rounds: int) -> dict[_Name, float]:
    """Each task's median warm time. They take turns, so that a slow spell of the machine hits them all."""
    times: dict[_Name, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds):
        for name, task in tasks.items():
            _finish(task)
            start = time.perf_counter()
            _finish(task)
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in times.items()}


def _finish(task: Callable[[], object]) -> None:
    task()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def verdict(target: float, met: bool) -> str:
    return f"{target}x {'met' if met else 'MISSED'}"
