"""The k nearest neighbours, for a leaf of ``LANES`` queries at a time, from the nearest leaf of points outwards."""

from typing import Any

import numpy as np
from numba import prange

from pgdet.ops.kernels import simd
from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import equal, largest, less, less_equal, load, lowest_bit, select, splat, store
from pgdet.ops.kernels.tiles import aligned_rows
from pgdet.ops.kernels.tree import LANES, Tree, between_boxes, build_tree, distances_to_box, point_distances

_KEYS = 2 * LANES  # floats in a vector of keys
_LAST_ROW = np.iinfo(np.int32).max
_FEW = 4  # ranks, through which a key passes in less time than a mispredicted test takes


@inlined
def _bounds(best: np.ndarray) -> Any:
    """``best`` has a line of keys for each rank. This is each query's distance at the last."""
    return simd.key_values(load(best, best.size - _KEYS, _KEYS))


@inlined
def _visit(tree: Tree, leaf: int, queries: Tree, own: int, best: np.ndarray) -> None:
    line = tree.xyz.shape[1]
    for slot in range(leaf * LANES, min((leaf + 1) * LANES, len(tree.rows))):
        x, y, z = simd.item(tree.xyz, slot), simd.item(tree.xyz, line + slot), simd.item(tree.xyz, 2 * line + slot)
        distances = point_distances(queries.xyz, own * LANES, x, y, z)
        if len(best) <= _FEW or less_equal(distances, _bounds(best)):
            keys = simd.keyed(distances, tree.rows[slot])
            for at in range(0, best.size, _KEYS):
                held = load(best, at, _KEYS)
                store(best, at, simd.lesser_keys(held, keys))
                keys = simd.greater_keys(held, keys)


@kernel
def _answer(tree: Tree, first_row: int, queries: Tree, task: int, tasks: int, k: int, found: np.ndarray) -> None:
    """Every ``tasks``-th leaf of queries."""
    best, order = aligned_rows(k, _KEYS, tree.xyz), np.empty(tree.branches.shape[1], np.int64)
    best_rows = best.view(np.int32)
    for own in range(task, (len(queries.rows) + LANES - 1) // LANES, tasks):
        real = less(load(queries.xyz, own * LANES, LANES), np.inf)
        for at in range(0, best.size, _KEYS):
            store(best, at, simd.keyed(select(real, splat(np.inf, LANES), 0.0), _LAST_ROW))
        order[0], waiting, done = _nearest_branch(tree, queries.leaves, own), 1, 0
        while done < waiting:
            first_leaf, unseen = order[done] * LANES, (1 << LANES) - 1
            gaps = between_boxes(tree.leaves, first_leaf, queries.leaves, own)
            while unseen & less_equal(gaps, largest(_bounds(best))):
                nearness = select(unseen, 0.0 - gaps, -np.inf)
                lane = lowest_bit(unseen & equal(nearness, largest(nearness)))
                unseen, leaf = unseen ^ (1 << lane), first_leaf + lane
                if less_equal(distances_to_box(queries.xyz, own * LANES, tree.leaves, leaf), _bounds(best)):
                    _visit(tree, leaf, queries, own, best)
            if not done:  # The nearest branch has given a bound, within which the others are few.
                waiting = _other_branches(tree, queries.leaves, own, largest(_bounds(best)), order)
            done += 1
        for lane in range(min(LANES, len(queries.rows) - own * LANES)):
            for rank in range(k):
                found[queries.rows[own * LANES + lane], rank] = first_row + best_rows[rank, 2 * lane]


@inlined
def _nearest_branch(tree: Tree, boxes: np.ndarray, box: int) -> int:
    best, best_nearness = 0, -np.inf
    for first in range(0, tree.branches.shape[1], LANES):
        nearness = 0.0 - between_boxes(tree.branches, first, boxes, box)
        if largest(nearness) > best_nearness:
            best, best_nearness = first + lowest_bit(equal(nearness, largest(nearness))), largest(nearness)
    return best


@inlined
def _other_branches(tree: Tree, boxes: np.ndarray, box: int, bound: float, order: np.ndarray) -> int:
    """List those within the bound after ``order[0]``. Returns the length of the list."""
    count = 1
    for first in range(0, tree.branches.shape[1], LANES):
        near = less_equal(between_boxes(tree.branches, first, boxes, box), bound)
        while near:
            branch, near = first + lowest_bit(near), near & (near - 1)
            if branch != order[0] and branch * LANES < tree.leaves.shape[1]:
                order[count], count = branch, count + 1
    return count


@threaded
def search(
    pos: np.ndarray, ptr: np.ndarray, queries: np.ndarray, query_ptr: np.ndarray, found: np.ndarray, tasks: int
) -> None:
    """Fill each row of ``found`` (queries, k) with the nearest points, as far as the scene has k."""
    for scene in range(len(ptr) - 1):
        k, first, last = min(found.shape[1], ptr[scene + 1] - ptr[scene]), query_ptr[scene], query_ptr[scene + 1]
        if k:
            a, b, c, d = build_tree(pos[ptr[scene] : ptr[scene + 1]], LANES)  # Numba's threads take no named tuple.
            e, f, g, h = build_tree(queries[first:last], LANES)
            for task in prange(tasks):
                _answer(Tree(a, b, c, d), ptr[scene], Tree(e, f, g, h), np.int64(task), tasks, k, found[first:last])
