"""Farthest points, balls and neighbours, each against the fastest public way."""

import argparse
import functools
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from benchmarks.baselines.searches import BestParts, TorchCluster
from benchmarks.timing import Row, lead, milliseconds
from benchmarks.work import sparse_and_dense
from pgdet import ops
from pgdet.datasets import open_dataset

TIMES_FASTEST = 4


def rows(args: argparse.Namespace) -> Iterator[Row]:
    sparse, dense = (scene.pos[:40_000] for scene in sparse_and_dense(open_dataset(args.data, "all")).values())
    rng = np.random.default_rng(0)
    for size, count in (2_000, 512), (40_000, 2048), (200_000, 4096), (2_000_000, 4096):
        room = sparse[rng.integers(len(sparse), size=size)] + 0.02 * torch.randn(size, 3)
        for kind, pos in {"room": room, "clusters, far outliers": _clusters(size, rng)}.items():
            yield _row(f"FPS of {count:,}", f"{size:,}, {kind}", functools.partial(ops.fps, pos, count), args.rounds)

    for kind, pos in {"sparse": sparse, "dense": dense}.items():
        level = pos[ops.fps(pos, 2048)]
        anchors = level[:256].repeat_interleave(330, dim=0) + 0.3 * torch.randn(256 * 330, 3)
        searches = {
            ("2,048 balls of 0.2 m", "40,000"): functools.partial(ops.ball_query, pos, level, 0.2, 64),
            ("1,024 balls of 0.4 m", "2,048"): functools.partial(ops.ball_query, level, level[:1024], 0.4, 32),
            ("84,480 anchors", "2,048"): functools.partial(ops.ball_query, level, anchors, 0.2, 8),
            ("3 neighbours for 2,048", "1,024"): functools.partial(ops.knn, level[:1024], level, 3),
            ("3 neighbours for 40,000", "2,048"): functools.partial(ops.knn, level, pos, 3),
            ("16 neighbours for 40,000", "40,000"): functools.partial(ops.knn, pos, pos, 16),
        }
        for (work, points), search in searches.items():
            yield _row(work, f"{points}, {kind}", search, args.rounds, TorchCluster())


def _clusters(size: int, rng: np.random.Generator) -> Tensor:
    pos = rng.uniform(-20, 20, (30, 3))[rng.integers(30, size=size)] + rng.normal(0, 0.3, (size, 3))
    pos[rng.integers(size, size=20)] *= 1000
    return torch.from_numpy(pos).float()


def _row(work: str, points: str, search: Callable[[], object], rounds: int, *others: object) -> Row:
    rivals = {type(each).__name__: ops.use_backend(each)(search) for each in (BestParts(), *others)}
    ms = milliseconds({"pgdet": search, **rivals}, 2 if points.startswith("2,000,000") else rounds // 2 + 1)
    ours = ms.pop("pgdet")
    return {
        "work": work,
        "points": points,
        "ms": f"{ours:.2f}",
        "fastest other": lead(min(ms.values()), ours, TIMES_FASTEST),
    }
