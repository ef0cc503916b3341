"""Whole processes, as users start them."""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pgdet
from benchmarks.timing import Row, milliseconds, verdict, within
from pgdet.datasets import open_dataset

HELP_MS, BEYOND_IMPORTS_MS, COMPILING_MS, TIMES_THE_MODEL = 300, 1000, 20_000, 1.5
_SCANS = 100


def rows(args: argparse.Namespace) -> Iterator[Row]:
    scenes = list(open_dataset(args.data, "all"))
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name) / f"{number}.ply" for number in range(_SCANS)]
        for number, path in enumerate(paths):
            _write_ply(path, scenes[number % len(scenes)].pos.numpy())
        detect = "-m", "pgdet", "detect", "--weights", args.weights, "--device=cpu", "--out", Path(name) / "found"
        tasks = {
            "help": functools.partial(_python, "-m", "pgdet", "--help"),
            "imports": functools.partial(_python, "-c", "import torch, torch_geometric"),
            "one": functools.partial(_python, *detect, paths[0]),
        }
        tasks |= {
            scan.name: functools.partial(_python, "-m", "pgdet", "detect", scan, "--device=cpu") for scan in args.scans
        }
        tasks["one"]()
        ms = milliseconds(tasks, 3, warm=False)
        longer = {
            "many": functools.partial(_python, *detect, *paths),
            "first": functools.partial(_python, *detect, paths[0], NUMBA_CACHE_DIR=f"{name}/cache"),
        }
        ms |= milliseconds(longer, 1, warm=False)

    pipeline, rng = pgdet.load(args.weights).pipeline, np.random.default_rng(0)
    own = milliseconds({"own": lambda: [pipeline.detect(scene, rng) for scene in scenes]}, 1)["own"] / len(scenes)
    each = (ms["many"] - ms["one"]) / (_SCANS - 1)
    yield {"work": "pgdet --help", "ms": within(ms["help"], HELP_MS)}
    yield {"work": "importing torch and PyG", "ms": f"{ms['imports']:.0f}"}
    yield {"work": "pgdet detect room.ply, beyond that", "ms": within(ms["one"] - ms["imports"], BEYOND_IMPORTS_MS)}
    for scan in args.scans:
        yield {
            "work": f"the same for {scan.name}, bundled",
            "ms": within(ms[scan.name] - ms["imports"], BEYOND_IMPORTS_MS),
        }
    yield {"work": "the first run's compilation", "ms": within(ms["first"] - ms["one"], COMPILING_MS)}
    yield {"work": "the model on a scan, from its draw of points to boxes", "ms": f"{own:.1f}"}
    outcome = f"{each:.1f} ({each / own:.2f}x){verdict(each <= TIMES_THE_MODEL * own)}"
    yield {"work": f"each further scan of {_SCANS} in one call", "ms": outcome}


def _python(*arguments: object, **environment: str) -> None:
    subprocess.run(
        [sys.executable, *map(str, arguments)], env=os.environ | environment, check=True, capture_output=True
    )


def _write_ply(path: Path, pos: np.ndarray) -> None:
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(pos)}"]
    header += [*(f"property float {axis}" for axis in "xyz"), "end_header\n"]
    path.write_bytes("\n".join(header).encode() + pos.astype("<f4").tobytes())
