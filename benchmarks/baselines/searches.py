"""Public searches, as backends for :func:`pgdet.ops.use_backend`. They are taken as they come, ties and all."""

import functools
import importlib
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor
from torch_geometric.utils import to_dense_batch

from benchmarks.timing import milliseconds
from pgdet.ops.layout import Layout


class TorchCluster:
    def __init__(self) -> None:
        self.library = importlib.import_module("torch_cluster")

    def fps(self, pos: Tensor, layout: Layout, picked: Layout) -> Tensor:
        ratio = (picked.ptr.diff() - 0.5) / layout.ptr.diff()
        return self.library.fps(pos, ratio=ratio, random_start=False, ptr=layout.ptr)

    def ball_query(
        self, pos: Tensor, layout: Layout, centers: Tensor, own: Layout, radius: float, limit: int
    ) -> Tensor:
        return self.library.radius(pos, centers, radius, layout.batch(), own.batch(), limit, batch_size=len(own)).flip(
            0
        )

    def knn(self, pos: Tensor, layout: Layout, queries: Tensor, own: Layout, k: int) -> Tensor:
        return self.library.knn(pos, queries, k, layout.batch(), own.batch(), batch_size=len(own)).flip(0)


class BestParts:
    """fpsample's exact methods and SciPy's k-d tree. Of several ways, each size of problem takes its fastest."""

    def __init__(self) -> None:
        self.fpsample = importlib.import_module("fpsample")
        self.choices: dict[Hashable, Hashable] = {}

    def fps(self, pos: Tensor, layout: Layout, picked: Layout) -> Tensor:
        scenes = zip(layout.ptr.tolist(), pos.split(list(layout.sizes)), picked.sizes, strict=False)
        rows = [start + self.sample(own.numpy(), count).astype(np.int64) for start, own, count in scenes]
        return torch.from_numpy(np.concatenate(rows))

    def sample(self, pos: np.ndarray, count: int) -> np.ndarray:
        line = functools.partial(self.fpsample.bucket_fps_kdline_sampling, pos, count, start_idx=0)
        ways: dict[Any, Any] = {h: functools.partial(line, h) for h in (3, 5, 7, 9, 11, 13) if 8 * 2**h < len(pos)}
        ways["tree"] = functools.partial(self.fpsample.bucket_fps_kdtree_sampling, pos, count, start_idx=0)
        return self._fastest(ways, len(pos), count)

    def ball_query(
        self, pos: Tensor, layout: Layout, centers: Tensor, own: Layout, radius: float, limit: int
    ) -> Tensor:
        edges = []
        for tree, queries, starts in _scenes(pos, layout, centers, own):
            ways = {way: functools.partial(way, tree, queries, radius, limit) for way in (_by_lists, _by_pairs)}
            edges.append(self._fastest(ways, tree.n.bit_length(), len(queries).bit_length(), radius, limit) + starts)
        return torch.from_numpy(np.hstack([np.empty((2, 0), np.int64), *edges]))

    def knn(self, pos: Tensor, layout: Layout, queries: Tensor, own: Layout, k: int) -> Tensor:
        edges = []
        for tree, some, starts in _scenes(pos, layout, queries, own):
            threads = torch.get_num_threads() if len(some) > 1000 else 1
            rows = tree.query(some, min(k, tree.n), workers=threads)[1].ravel()
            edges.append(np.stack([rows, np.arange(len(some)).repeat(min(k, tree.n))]) + starts)
        return torch.from_numpy(np.hstack(edges))

    def _fastest(self, ways: dict[Any, Any], *problem: Hashable) -> np.ndarray:
        if problem not in self.choices:
            times = milliseconds(ways, 1)
            self.choices[problem] = min(times, key=times.__getitem__)
        return ways[self.choices[problem]]()


def _scenes(pos: Tensor, layout: Layout, queries: Tensor, own: Layout) -> Iterator[tuple[cKDTree, np.ndarray, Any]]:
    for (start, first), (stop, last) in itertools.pairwise(zip(layout.ptr.tolist(), own.ptr.tolist(), strict=True)):
        if stop > start and last > first:
            yield _tree(pos.numpy()[start:stop]), queries.numpy()[first:last], [[start], [first]]


def _tree(pos: np.ndarray) -> cKDTree:
    return cKDTree(pos, balanced_tree=False, compact_nodes=False)


def _by_lists(tree: cKDTree, centers: np.ndarray, radius: float, limit: int) -> np.ndarray:
    balls = tree.query_ball_point(centers, radius, workers=torch.get_num_threads(), return_sorted=True)
    balls = [ball[:limit] for ball in balls]
    points = np.fromiter(itertools.chain.from_iterable(balls), np.int64)
    return np.stack([points, np.arange(len(balls)).repeat(list(map(len, balls)))])


def _by_pairs(tree: cKDTree, centers: np.ndarray, radius: float, limit: int) -> np.ndarray:
    pairs = tree.sparse_distance_matrix(_tree(centers), radius, output_type="ndarray")
    center, point = np.divmod(np.sort(pairs["j"] * tree.n + pairs["i"]), tree.n)
    kept = np.ones(len(center), bool)
    kept[limit:] = center[limit:] != center[:-limit]
    return np.stack([point[kept], center[kept]])


class DenseTorch:
    """Padded batches and tables of all distances, as in the ports of PointNet++ that need no extension."""

    def fps(self, pos: Tensor, layout: Layout, picked: Layout) -> Tensor:
        points, real = to_dense_batch(pos, layout.batch(), batch_size=len(layout))
        nearest, picks = torch.where(real, torch.inf, -1.0), []
        for _ in range(max(picked.sizes)):
            picks.append(nearest.argmax(1, keepdim=True))
            nearest = nearest.minimum((points - points.take_along_dim(picks[-1].unsqueeze(2), 1)).square().sum(2))
        wanted = torch.arange(len(picks), device=pos.device) < picked.ptr.diff().unsqueeze(1)
        return (torch.cat(picks, dim=1) + layout.ptr[:-1, None])[wanted]

    def ball_query(
        self, pos: Tensor, layout: Layout, centers: Tensor, own: Layout, radius: float, limit: int
    ) -> Tensor:
        distances = self._distances(pos, layout, centers, own)
        order = torch.arange(distances.size(1), dtype=pos.dtype, device=pos.device)
        return self._least(order.where(distances < radius, torch.inf), limit, layout, own)

    def knn(self, pos: Tensor, layout: Layout, queries: Tensor, own: Layout, k: int) -> Tensor:
        return self._least(self._distances(pos, layout, queries, own), k, layout, own)

    def _distances(self, pos: Tensor, layout: Layout, queries: Tensor, own: Layout) -> Tensor:
        points, _ = to_dense_batch(pos, layout.batch(), 1e15, batch_size=len(layout))
        padded, real = to_dense_batch(queries, own.batch(), batch_size=len(own))
        return torch.cdist(padded, points)[real]

    def _least(self, table: Tensor, count: int, layout: Layout, own: Layout) -> Tensor:
        values, columns = table.topk(min(count, table.size(1)), largest=False)
        query, place = (values < 1e14).nonzero().T
        return torch.stack([columns[query, place] + layout.ptr[own.batch()[query]], query])
