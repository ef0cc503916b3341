"""Awkward batches of clouds, and the searches held to brute force on them."""

import numpy as np
import torch

from pgdet import ops
from tests import oracles

SHAPES = {
    "volume": lambda rng, n: rng.uniform(-1, 1, (n, 3)),
    "flat": lambda rng, n: rng.uniform(-1, 1, (n, 3)) * (1, 1, 0),
    "line": lambda rng, n: rng.uniform(-1, 1, (n, 1)) * (1, 2, 3),
    "lattice": lambda rng, n: rng.integers(-4, 5, (n, 3)) / 4,
    "duplicates": lambda rng, n: rng.uniform(-1, 1, (9, 3))[rng.integers(9, size=n)],
    "one point": lambda rng, n: np.ones((n, 3)),
    "far outliers": lambda rng, n: rng.normal(size=(n, 3)) * np.where(rng.random((n, 1)) < 0.01, 1e6, 0.3),
}


def make_scenes(specs, seed):
    """For each scene, its points and its queries. Both come from one cloud, so they share ties."""
    rng = np.random.default_rng(seed)
    return [np.split(SHAPES[shape](rng, n + m).astype(np.float32), [n]) for shape, n, m in specs]


def flat(clouds):
    batch = torch.repeat_interleave(torch.tensor([len(cloud) for cloud in clouds]))
    return torch.from_numpy(np.concatenate(clouds)), batch


def expected_edges(scenes, neighbours):
    edges, first_point, first_query = [], 0, 0
    for pos, queries in scenes:
        edges += [[first_point + j, first_query + i] for i, query in enumerate(queries) for j in neighbours(pos, query)]
        first_point, first_query = first_point + len(pos), first_query + len(queries)
    return edges


def check_fps(scenes, count):
    clouds = [pos for pos, _ in scenes]
    starts = np.cumsum([0, *map(len, clouds)])
    expected = [start + row for start, cloud in zip(starts, clouds, strict=False) for row in oracles.fps(cloud, count)]
    pos, batch = flat(clouds)
    assert ops.fps(pos, count, batch).tolist() == expected


def check_ball_query(scenes, radius, limit):
    (pos, batch), (centers, center_batch) = map(flat, zip(*scenes, strict=True))
    edges = ops.ball_query(pos, centers, radius, limit, batch, center_batch)
    assert edges.T.tolist() == expected_edges(scenes, lambda pos, center: oracles.ball(pos, center, radius, limit))


def check_knn(scenes, k):
    (pos, batch), (queries, query_batch) = map(flat, zip(*scenes, strict=True))
    edges = ops.knn(pos, queries, k, batch, query_batch)
    assert edges.T.tolist() == expected_edges(scenes, lambda pos, query: oracles.nearest(pos, query, k))
