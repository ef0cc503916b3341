"""Exact farthest point sampling that visits only the leaves which a new pick can change."""

import numpy as np
from numba import prange

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import equal, largest, less, load, lowest_bit, maximum, minimum, store
from pgdet.ops.kernels.tree import LANES, Tree, box_distances, build_tree, point_distances

_LEAF = 4 * LANES
_TAKEN = -1.0  # The distance of picked points and of padding: below that of any duplicate.


@inlined
def _largest_of(values: np.ndarray, start: int, count: int) -> float:
    top = load(values, start, LANES)
    for offset in range(LANES, count, LANES):
        top = maximum(top, load(values, start + offset, LANES))
    return largest(top)


@inlined
def _approach(tree: Tree, distance: np.ndarray, leaf: int, x: float, y: float, z: float) -> float:
    """Lower the distances of a leaf's points to the new pick. Returns the largest that is left."""
    top = load(distance, leaf * _LEAF, LANES)
    for offset in range(0, _LEAF, LANES):
        slot = leaf * _LEAF + offset
        lowered = minimum(load(distance, slot, LANES), point_distances(tree.xyz, slot, x, y, z))
        store(distance, slot, lowered)
        top = maximum(top, lowered) if offset else lowered
    return largest(top)


@inlined
def _farthest(tree: Tree, distance: np.ndarray, leaf_top: np.ndarray, branch_top: np.ndarray) -> int:
    """The slot with the largest distance; among equals, the one that holds the lowest row."""
    top = _largest_of(branch_top, 0, len(branch_top))
    best, best_row = 0, len(tree.rows)
    for first_branch in range(0, len(branch_top), LANES):
        branches = equal(load(branch_top, first_branch, LANES), top)
        while branches:
            first_leaf = (first_branch + lowest_bit(branches)) * LANES
            branches &= branches - 1
            leaves = equal(load(leaf_top, first_leaf, LANES), top)
            while leaves:
                first_slot = (first_leaf + lowest_bit(leaves)) * _LEAF
                leaves &= leaves - 1
                slots = 0
                for offset in range(0, _LEAF, LANES):
                    slots |= equal(load(distance, first_slot + offset, LANES), top) << offset
                while slots:
                    slot = first_slot + lowest_bit(slots)
                    slots &= slots - 1
                    if tree.rows[slot] < best_row:
                        best, best_row = slot, tree.rows[slot]
    return best


@kernel
def _sample_scene(pos: np.ndarray, first_row: int, picks: np.ndarray) -> None:
    tree = build_tree(pos, _LEAF)
    distance = np.empty(tree.xyz.shape[1], np.float32)
    leaf_top = np.empty(tree.leaves.shape[1], np.float32)
    branch_top = np.empty(tree.branches.shape[1], np.float32)
    for values, span in ((distance, 1), (leaf_top, _LEAF), (branch_top, _LEAF * LANES)):
        for item in range(len(values)):
            values[item] = np.inf if item * span < len(pos) else _TAKEN

    for pick in range(len(picks)):
        slot = _farthest(tree, distance, leaf_top, branch_top)
        picks[pick] = first_row + tree.rows[slot]
        x, y, z = tree.xyz[0, slot], tree.xyz[1, slot], tree.xyz[2, slot]
        distance[slot] = _TAKEN
        for first_branch in range(0, len(branch_top), LANES):
            gaps = box_distances(tree.branches, first_branch, x, y, z)
            branches = less(gaps, load(branch_top, first_branch, LANES))
            while branches:
                branch = first_branch + lowest_bit(branches)
                branches &= branches - 1
                gaps = box_distances(tree.leaves, branch * LANES, x, y, z)
                leaves = less(gaps, load(leaf_top, branch * LANES, LANES))
                while leaves:
                    leaf = branch * LANES + lowest_bit(leaves)
                    leaves &= leaves - 1
                    leaf_top[leaf] = _approach(tree, distance, leaf, x, y, z)
                branch_top[branch] = _largest_of(leaf_top, branch * LANES, LANES)

        leaf, branch = slot // _LEAF, slot // (_LEAF * LANES)
        if leaf_top[leaf] == 0:  # Only duplicates are left here, so the walk may have passed this leaf by.
            leaf_top[leaf] = _largest_of(distance, leaf * _LEAF, _LEAF)
            branch_top[branch] = _largest_of(leaf_top, branch * LANES, LANES)


@threaded
def sample(pos: np.ndarray, ptr: np.ndarray, pick_ptr: np.ndarray, picks: np.ndarray) -> None:
    """Fill each scene's stretch of ``picks`` with rows of ``pos``."""
    for scene in prange(len(ptr) - 1):
        _sample_scene(pos[ptr[scene] : ptr[scene + 1]], ptr[scene], picks[pick_ptr[scene] : pick_ptr[scene + 1]])
