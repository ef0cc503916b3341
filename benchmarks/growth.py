"""Time and memory at ten times the usual size, and on one thread and a busy machine."""

import argparse
import concurrent.futures
import ctypes
import functools
import multiprocessing
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

import pgdet
from benchmarks.data import scoring
from benchmarks.timing import Row, megabytes, milliseconds, one_thread, verdict
from benchmarks.work import examples, training_step, untrained
from pgdet.datasets import open_dataset

MOST_GROWTH = 15  # at ten times the size. Larger work fits the caches less well.
MOST_WHEN_BUSY = 4  # times the time of one thread, with a busy process for each thread


def rows(args: argparse.Namespace) -> Iterator[Row]:
    for work in "points of a scan", "points of a model", "boxes in training", "scenes in a batch", "scenes scored":
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            (ms, memory), (more_ms, more_memory) = pool.submit(_usual_and_tenfold, work, args).result()
        outcome = verdict(more_ms <= MOST_GROWTH * ms and more_memory <= MOST_GROWTH * memory)
        yield {
            "work": f"10 x the {work}",
            "ms": f"{ms:.0f} to {more_ms:.0f}",
            "MB": f"{memory:.0f} to {more_memory:.0f}{outcome}",
        }

    detect = {"": _task("points of a scan", 1, args.data, args.weights)}
    with one_thread():
        alone = milliseconds(detect, args.rounds)[""]
    yield {"work": "detecting on one thread", "ms": f"{alone:.0f}"}
    loop = sys.executable, "-c", "import time\nend = time.time() + 60\nwhile time.time() < end: pass"
    others = [subprocess.Popen(loop) for _ in range(torch.get_num_threads())]
    busy = milliseconds(detect, args.rounds)[""]
    for other in others:
        other.kill()
        other.wait()
    yield {"work": "detecting on a busy machine", "ms": f"{busy:.0f}{verdict(busy <= MOST_WHEN_BUSY * alone)}"}


def _usual_and_tenfold(work: str, args: argparse.Namespace) -> list[tuple[float, float]]:
    tasks = [_task(work, factor, args.data, args.weights) for factor in (1, 10)]
    tasks[0]()  # It loads the kernels.
    return [(milliseconds({work: task}, 2)[work], _added_megabytes(task)) for task in tasks]


def _added_megabytes(task: Callable[[], object]) -> float:
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts afresh.
    before = megabytes("VmRSS")
    task()
    return megabytes("VmHWM") - before


def _task(work: str, factor: int, data: Path, weights: Path) -> Callable[[], object]:
    scenes = open_dataset(data, "all")
    pos = scenes[0].pos.repeat(factor, 1)
    pos += 0.003 * torch.randn_like(pos)
    if work == "scenes scored":
        return scoring(500 * factor)
    if work.startswith("points"):
        params = [f"Preprocessor.points = {40_000 * factor}"] * (work == "points of a model")
        return functools.partial(pgdet.load(weights, gin_params=params), pos)
    pipeline = untrained("VoteNet", scenes)
    batch = examples(scenes[:2], pipeline.steps, 2 * factor if work == "scenes in a batch" else 2)
    for scene in batch if work == "boxes in training" else ():
        scene.boxes, scene.labels = scene.boxes.repeat(factor, 1), scene.labels.repeat(factor)
        scene.box_count, scene.instance = scene.box_count * factor, None
    return training_step(pipeline.model, batch, torch.device("cpu"), "float32")
