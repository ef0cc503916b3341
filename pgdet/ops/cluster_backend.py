"""The torch-cluster backend.

Its kernels repeat picks among duplicates, and return neighbours in an order that depends on the device.
The code around each call brings the result to the one that :mod:`pgdet.ops` promises.
"""

import torch
import torch_cluster
from torch import Tensor

from pgdet.errors import InputError
from pgdet.ops.layout import Layout
from pgdet.ops.ragged import rank_in_group, require_finite


def fps(pos: Tensor, layout: Layout, picked: Layout) -> Tensor:
    require_finite(pos)
    ratios = [(count - 0.5) / size for count, size in zip(picked.sizes, layout.sizes, strict=True) if size]
    ptr = Layout.of_sizes(filter(None, layout.sizes), pos.device).ptr
    picks = torch_cluster.fps(pos, ratio=pos.new_tensor(ratios), random_start=False, ptr=ptr)  # It rounds counts up.

    # Once only duplicates are left it repeats a pick. Take the unpicked points in order instead.
    place = torch.arange(len(picks), device=pos.device)
    first_place = place.new_full((len(pos),), len(picks)).scatter_reduce_(0, picks, place, "amin")
    repeated = first_place[picks] != place
    if not repeated.any():
        return picks
    unpicked = (first_place == len(picks)).nonzero().squeeze(1)
    scene = layout.batch()[unpicked]
    wanted = picked.batch()[repeated].bincount(minlength=len(layout))
    picks[repeated] = unpicked[rank_in_group(scene) < wanted[scene]]
    return picks


def ball_query(
    pos: Tensor, layout: Layout, centers: Tensor, center_layout: Layout, radius: float, limit: int
) -> Tensor:
    batches = layout.batch(), center_layout.batch()
    if pos.is_cuda:  # That kernel walks the points in index order already.
        return torch_cluster.radius(pos, centers, radius, *batches, limit, batch_size=len(layout)).flip(0)
    require_finite(pos, centers)
    # The k-d tree cuts a ball off in its own order and rounds the radius its own way, so take a little more.
    edges = torch_cluster.radius(pos, centers, radius * 1.0001, *batches, len(pos), batch_size=len(layout))
    edges = _by_target_and_source(edges.flip(0), len(pos))
    edges = edges[:, _squared_lengths(pos, centers, edges) < pos.new_tensor(radius).square()]
    return edges[:, rank_in_group(edges[1]) < limit]


def knn(pos: Tensor, layout: Layout, queries: Tensor, query_layout: Layout, k: int) -> Tensor:
    require_finite(pos, queries)
    batches = layout.batch(), query_layout.batch()
    asked = k + 1
    while True:  # Widen the search until it holds every point that ties with the k-th.
        if pos.is_cuda and asked > 100:
            raise InputError("on CUDA, torch-cluster finds at most 100 neighbours, ties included. Use another backend")
        edges = torch_cluster.knn(pos, queries, asked, *batches, batch_size=len(layout))
        edges = _by_target_and_source(edges.flip(0), len(pos))
        lengths = _squared_lengths(pos, queries, edges)
        order = lengths.argsort(stable=True)
        order = order[edges[1, order].argsort(stable=True)]
        edges, lengths = edges[:, order], lengths[order]
        rank = rank_in_group(edges[1])
        last = (rank == asked - 1).nonzero().squeeze(1)
        if (lengths[last] > lengths[last - (asked - k)]).all():
            return edges[:, rank < k]
        asked *= 2


def _by_target_and_source(edges: Tensor, source_count: int) -> Tensor:
    return edges[:, (edges[1] * source_count + edges[0]).argsort()]


def _squared_lengths(sources: Tensor, targets: Tensor, edges: Tensor) -> Tensor:
    x, y, z = (sources[edges[0]] - targets[edges[1]]).square().unbind(1)
    return x + y + z
