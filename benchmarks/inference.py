"""Each model from an array to its result, with default settings.

The baselines get preprocessed input, and stop at the head.
"""

import argparse
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch, Data

import pgdet
from benchmarks.baselines import BEST_PARTS, STOCK, Baseline
from benchmarks.timing import Row, lead, matrix_rate, milliseconds, verdict
from benchmarks.work import FILES, examples, sparse_and_dense, untrained
from pgdet.datasets import Scenes, open_dataset
from pgdet.inference import Predictor
from pgdet.inference.assembly import restore
from pgdet.inference.labelling import BLOCKS_AT_ONCE
from pgdet.io import read_scan, read_weights
from pgdet.ops import fused
from pgdet.ops.kernels.tiles import HAS_BFLOAT16
from pgdet.survey import Tiling, upright
from pgdet.wiring import Overrides, configured

VOTENET_TIMES_STOCK, VOTENET_TIMES_BEST_PARTS, TIMES_FASTER_BASELINE = 16, 7, 5
BFLOAT16_COST = 0.5  # mAP


def rows(args: argparse.Namespace) -> Iterator[Row]:
    scenes, rate = open_dataset(args.data, "all"), matrix_rate()
    print(f"A large matrix product reaches {rate:.0f} GFLOP/s here.")
    for name in args.models or FILES:
        pipeline = pgdet.load(args.weights).pipeline if name == "VoteNet" else _settled(name, scenes)
        rooms = sparse_and_dense(scenes) | {path.name: _upright(path) for path in args.scans if name == "VoteNet"}
        for label, scene in rooms.items():
            given, task = (_block if name == "labeller" else _room)(pipeline, scene)
            with torch.inference_mode():
                tasks: dict[str, Callable[[], object]] = {
                    "pgdet": task,
                    "network": functools.partial(pipeline.infer, given),
                    "stock": functools.partial(Baseline(pipeline.model, STOCK), given),
                    "best": functools.partial(Baseline(pipeline.model, BEST_PARTS), given),
                }
                ms = milliseconds(tasks, args.rounds if name == "VoteNet" else args.rounds // 3 + 1)
            own = (VOTENET_TIMES_STOCK, VOTENET_TIMES_BEST_PARTS) if name == "VoteNet" else [TIMES_FASTER_BASELINE] * 2
            yield {
                "model": name,
                "scan": label,
                "ms": f"{ms['pgdet']:.1f}",
                "network": f"{ms['network']:.1f}",
                "stock": lead(ms["stock"], ms["pgdet"], own[0]),
                "best public parts": lead(ms["best"], ms["pgdet"], own[1]),
                "of the matrix rate": f"{_operations(tasks['network']) / ms['pgdet'] / 1e6 / rate:.0%}",
            }
    if HAS_BFLOAT16:
        yield _halved(args, scenes)


def _halved(args: argparse.Namespace, scenes: Scenes) -> Row:
    """VoteNet in bfloat16, and its mAP@0.25 by the published protocol over ten draws of points."""
    weights, means, tasks = read_weights(args.weights), {}, {}
    for precision in "float32", "bfloat16":
        with configured(Overrides(params=[f"Runtime.precision = '{precision}'"]), weights.bindings):
            pipeline = restore(weights, "evaluation")
        means[precision] = 100 * np.mean([pipeline.evaluate(scenes, seed).mean_ap[0] for seed in range(10)])
        tasks[precision] = _room(pipeline, sparse_and_dense(scenes)["dense"])[1]
    ms, (full, half) = milliseconds(tasks, args.rounds), means.values()
    outcome = f"{half:.2f} against {full:.2f}{verdict(abs(half - full) <= BFLOAT16_COST)}"
    return {
        "model": "VoteNet, bfloat16",
        "scan": "dense",
        "ms": f"{ms['bfloat16']:.1f} against {ms['float32']:.1f}",
        "mAP": outcome,
    }


@torch.no_grad()
def _settled(name: str, scenes: Scenes) -> Any:
    """Untrained, but with the data's batch statistics, so that votes and rays stay in the room."""
    pipeline = untrained(name, scenes)
    for module in pipeline.model.modules():
        if isinstance(module, torch.nn.BatchNorm1d):
            module.momentum = None
    for scene in examples(scenes, pipeline.steps, 2):
        pipeline.model(scene)
    pipeline.model.eval()
    return pipeline


def _upright(path: str) -> Data:
    with upright(read_scan(path)) as room:
        return room.scene


def _room(pipeline: Any, scene: Data) -> tuple[Data, Callable[[], object]]:
    drawn = pipeline.preprocessor.sample(scene, np.random.default_rng(0))
    points = torch.cat([drawn.pos, *([drawn.color] if "color" in drawn else [])], dim=1).numpy()
    given = Data(pos=drawn.pos, x=pipeline.preprocessor.add_features(drawn).x)
    return given, functools.partial(Predictor(pipeline, Tiling()), points)


def _block(pipeline: Any, scene: Data) -> tuple[Data, Callable[[], object]]:
    """As many blocks as `pgdet label` takes at a time."""
    blocks = examples([scene], [pipeline.blocks], BLOCKS_AT_ONCE)
    given = Batch.from_data_list([Data(pos=block.pos) for block in blocks])
    return given, lambda: pipeline.infer(given).argmax(1)


def _operations(task: Callable[[], object]) -> float:
    """Those of the fused MLPs, without padding. Contexts and searches count for nothing."""
    total, kernels = 0.0, fused.mlp

    def counting(kernel: Any, rows_at: int) -> Any:
        def count(layers: Any, *rest: Any) -> None:
            nonlocal total
            total += 2 * len(rest[rows_at]) * float(layers[2][:-1] @ layers[2][1:])
            kernel(layers, *rest)

        return count

    with contextlib.ExitStack() as restore:
        for name, rows_at in ("map_rows", 0), ("pool_edges", 4):
            restore.callback(setattr, kernels, name, getattr(kernels, name))
            setattr(kernels, name, counting(getattr(kernels, name), rows_at))
        task()
    return total
