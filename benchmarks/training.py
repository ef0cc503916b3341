"""A training step with its loss and optimiser. Each contestant has its own process, for its peak memory."""

import argparse
import concurrent.futures
import multiprocessing
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.baselines import BEST_PARTS, STOCK, Baseline
from benchmarks.timing import Row, lead, megabytes, milliseconds, verdict
from benchmarks.work import examples, training_step, untrained
from pgdet.datasets import open_dataset

TIMES_FASTER_BASELINE, SHARE_OF_ITS_MEMORY, BFLOAT16_GAIN = 3, 0.5, 1.5
_STACKS = {"stock": STOCK, "best public parts": BEST_PARTS}


def rows(args: argparse.Namespace) -> Iterator[Row]:
    for name in args.models or ("VoteNet", "GCE", "surface-biased"):
        results = {}
        for who in "float32", "bfloat16", *_STACKS:
            with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                results[who] = pool.submit(_measure, name, who, args.data, args.batch).result()
        (ms, memory), rival_memory = results["float32"], min(results[who] for who in _STACKS)[1]
        yield {
            "model": name,
            "ms": f"{ms:.0f}",
            **{who: lead(results[who][0], ms, TIMES_FASTER_BASELINE) for who in _STACKS},
            "MB": f"{memory:.0f}",
            "the faster baseline's": f"{rival_memory:.0f}{verdict(memory <= SHARE_OF_ITS_MEMORY * rival_memory)}",
            "bfloat16": f"{results['bfloat16'][0]:.0f} ms, {results['bfloat16'][1]:.0f} MB",
            "its gain": f"{ms / results['bfloat16'][0]:.2f}x{verdict(ms / results['bfloat16'][0] >= BFLOAT16_GAIN)}",
        }


def _measure(name: str, who: str, data: Path, batch: int) -> tuple[float, float]:
    """The time of a step, and what steps add to the process at their peak."""
    scenes = open_dataset(data, "all")
    pipeline = untrained(name, scenes)
    model = Baseline(pipeline.model, _STACKS[who]) if who in _STACKS else pipeline.model
    spread = examples(scenes[:: max(len(scenes) // batch, 1)], pipeline.steps, batch)
    step = training_step(model, spread, torch.device("cpu"), "float32" if who in _STACKS else who)
    before = megabytes("VmRSS")
    step()
    return milliseconds({who: step}, 2 if who in _STACKS else 7, warm=False)[who], megabytes("VmHWM") - before
