"""The k nearest neighbours, from the nearest leaf outwards."""

import numpy as np
from numba import prange

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import equal, largest, less_equal, lowest_bit, store
from pgdet.ops.kernels.tree import LANES, Tree, box_distances, build_tree, point_distances

_QUERIES_PER_TASK = 64
_NOBODY = np.iinfo(np.int32).max


@inlined
def _nearest_box(boxes: np.ndarray, start: int, stop: int, x: float, y: float, z: float) -> int:
    best, best_nearness = start, -np.inf
    for first in range(start, stop, LANES):
        nearness = 0.0 - box_distances(boxes, first, x, y, z)
        top = largest(nearness)
        if top > best_nearness:
            best, best_nearness = first + lowest_bit(equal(nearness, top)), top
    return best


@inlined
def _visit(
    tree: Tree, leaf: int, x: float, y: float, z: float, rows: np.ndarray, best: np.ndarray, lanes: np.ndarray
) -> None:
    """Insert a leaf's points into ``rows`` and ``best``, which are sorted by distance and then by row."""
    distances = point_distances(tree.xyz, leaf * LANES, x, y, z)
    store(lanes, 0, distances)
    candidates = less_equal(distances, best[-1])
    while candidates:
        lane = lowest_bit(candidates)
        candidates &= candidates - 1
        distance, row = lanes[lane], tree.rows[leaf * LANES + lane]
        place = len(best)
        while place and (distance < best[place - 1] or (distance == best[place - 1] and row < rows[place - 1])):
            if place < len(best):
                best[place], rows[place] = best[place - 1], rows[place - 1]
            place -= 1
        if place < len(best):
            best[place], rows[place] = distance, row


@kernel
def _answer(tree: Tree, first_row: int, k: int, queries: np.ndarray, found: np.ndarray) -> None:
    rows, best, lanes = np.empty(k, np.int32), np.empty(k, np.float32), np.empty(LANES, np.float32)
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        for place in range(k):
            rows[place], best[place] = _NOBODY, np.inf
        home_branch = _nearest_box(tree.branches, 0, tree.branches.shape[1], x, y, z)
        home = _nearest_box(tree.leaves, home_branch * LANES, (home_branch + 1) * LANES, x, y, z)
        _visit(tree, home, x, y, z, rows, best, lanes)
        for first_branch in range(0, tree.branches.shape[1], LANES):
            branches = less_equal(box_distances(tree.branches, first_branch, x, y, z), best[-1])
            while branches:
                first_leaf = (first_branch + lowest_bit(branches)) * LANES
                branches &= branches - 1
                if first_leaf >= tree.leaves.shape[1]:
                    break
                gaps = box_distances(tree.leaves, first_leaf, x, y, z)
                leaves = less_equal(gaps, best[-1])
                while leaves:
                    leaf = first_leaf + lowest_bit(leaves)
                    if leaf != home:
                        _visit(tree, leaf, x, y, z, rows, best, lanes)
                    leaves &= (leaves - 1) & less_equal(gaps, best[-1])
        for place in range(k):
            found[query, place] = first_row + rows[place]


@threaded
def search(pos: np.ndarray, ptr: np.ndarray, queries: np.ndarray, query_ptr: np.ndarray, found: np.ndarray) -> None:
    """Fill each row of ``found`` (queries, k) with the nearest points, as far as the scene has k."""
    for scene in range(len(ptr) - 1):
        k = min(found.shape[1], ptr[scene + 1] - ptr[scene])
        if k == 0:
            continue
        first, last = query_ptr[scene], query_ptr[scene + 1]
        xyz, index, leaves, branches = build_tree(pos[ptr[scene] : ptr[scene + 1]], LANES)
        for task in prange((last - first + _QUERIES_PER_TASK - 1) // _QUERIES_PER_TASK):
            start = first + np.int64(task) * _QUERIES_PER_TASK
            stop = min(start + _QUERIES_PER_TASK, last)
            _answer(Tree(xyz, index, leaves, branches), ptr[scene], k, queries[start:stop], found[start:stop])
