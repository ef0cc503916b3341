"""A training step with its loss and optimiser. Each contestant has its own process, for its peak memory."""

import argparse
import concurrent.futures
import math
import multiprocessing
import os
import resource
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.baselines import BEST_PARTS, STOCK, Baseline
from benchmarks.timing import Row, lead, megabytes, milliseconds, verdict
from benchmarks.work import examples, training_step, untrained
from pgdet.datasets import open_dataset
from pgdet.ops.kernels.tiles import HAS_BFLOAT16

TIMES_FASTER_BASELINE, SHARE_OF_ITS_MEMORY, BFLOAT16_GAIN = 3, 0.5, 1.5
_STACKS = {"stock": STOCK, "best public parts": BEST_PARTS}
_NO_ROOM = math.inf, math.inf


def rows(args: argparse.Namespace) -> Iterator[Row]:
    for name in args.models or ("VoteNet", "GCE", "surface-biased"):
        results = {}
        for who in "float32", *["bfloat16"] * HAS_BFLOAT16, *_STACKS:
            with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                results[who] = pool.submit(_measure, name, who, args.data, args.batch).result()
        (ms, memory), rival_memory = results["float32"], min(results[who] for who in _STACKS)[1]
        leads = {who: lead(results[who][0], ms, TIMES_FASTER_BASELINE) for who in _STACKS if results[who] != _NO_ROOM}
        leaner = memory <= SHARE_OF_ITS_MEMORY * rival_memory
        row = {
            "model": name,
            "ms": f"{ms:.0f}",
            **{who: leads.get(who, "out of memory") for who in _STACKS},
            "MB": f"{memory:.0f}",
            "the faster baseline's": f"{rival_memory:.0f}{verdict(leaner)}" if leads else f"none ran{verdict(False)}",
        }
        if HAS_BFLOAT16:
            half_ms, half_memory = results["bfloat16"]
            row["bfloat16"] = f"{half_ms:.0f} ms, {half_memory:.0f} MB"
            row["its gain"] = f"{ms / half_ms:.2f}x{verdict(ms / half_ms >= BFLOAT16_GAIN)}"
        yield row


def _measure(name: str, who: str, data: Path, batch: int) -> tuple[float, float]:
    """The time of a step, and what steps add to the process at their peak."""
    most = int(0.75 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))  # A baseline could take the machine down.
    scenes = open_dataset(data, "all")
    pipeline = untrained(name, scenes)
    model = Baseline(pipeline.model, _STACKS[who]) if who in _STACKS else pipeline.model
    spread = examples(scenes[:: max(len(scenes) // batch, 1)], pipeline.steps, batch)
    step = training_step(model, spread, torch.device("cpu"), "float32" if who in _STACKS else who)
    before = megabytes("VmRSS")
    try:
        step()
        return milliseconds({who: step}, 2 if who in _STACKS else 7, warm=False)[who], megabytes("VmHWM") - before
    except RuntimeError as error:
        if who not in _STACKS or "allocate memory" not in str(error):
            raise
        return _NO_ROOM
