"""First-K ball query. Points are walked in index order past a tree of the centres, so nothing is sorted."""

import numpy as np
from numba import prange

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import less, load, lowest_bit
from pgdet.ops.kernels.tree import LANES, Tree, box_distances, build_tree, gap, point_distances, round_up


@kernel
def _columns(pos: np.ndarray) -> np.ndarray:
    xyz = np.empty((3, round_up(len(pos), LANES)), np.float32)
    for row in range(xyz.shape[1]):
        for axis in range(3):
            xyz[axis, row] = pos[row, axis] if row < len(pos) else np.nan
    return xyz


@inlined
def _near_box(xyz: np.ndarray, start: int, boxes: np.ndarray, box: int, reach: float) -> int:
    """Which of ``LANES`` points lie within the squared distance ``reach`` of a box."""
    row = xyz.shape[1]
    dx = gap(boxes[0, box], boxes[3, box], load(xyz, start, LANES))
    dy = gap(boxes[1, box], boxes[4, box], load(xyz, row + start, LANES))
    dz = gap(boxes[2, box], boxes[5, box], load(xyz, 2 * row + start, LANES))
    return less(dx * dx + dy * dy + dz * dz, reach)


@kernel
def _fill_branch(
    xyz: np.ndarray,
    first_row: int,
    tree: Tree,
    branch: int,
    reach: float,
    found: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill the balls of one branch of centres. Full balls, and leaves of them, drop out of the masks."""
    open_leaves = (1 << LANES) - 1
    open_balls = np.full(LANES, open_leaves)
    # Counted here and written once, since the other threads' centres share cache lines with these.
    filled = np.zeros(LANES * LANES, np.int64)
    first_slot = branch * LANES * LANES
    for start in range(0, xyz.shape[1], LANES):
        rows = _near_box(xyz, start, tree.branches, branch, reach)
        while rows:
            row = start + lowest_bit(rows)
            rows &= rows - 1
            x, y, z = xyz[0, row], xyz[1, row], xyz[2, row]
            leaves = less(box_distances(tree.leaves, branch * LANES, x, y, z), reach) & open_leaves
            while leaves:
                leaf = lowest_bit(leaves)
                leaves &= leaves - 1
                balls = less(point_distances(tree.xyz, first_slot + leaf * LANES, x, y, z), reach)
                balls &= open_balls[leaf]
                while balls:
                    lane = lowest_bit(balls)
                    balls &= balls - 1
                    ball = leaf * LANES + lane
                    found[tree.rows[first_slot + ball], filled[ball]] = first_row + row
                    filled[ball] += 1
                    open_balls[leaf] ^= (filled[ball] == found.shape[1]) << lane
                open_leaves &= ~((open_balls[leaf] == 0) << leaf)
    for ball, center in enumerate(tree.rows[first_slot : first_slot + len(filled)]):
        counts[center] = filled[ball]


@threaded
def search(
    pos: np.ndarray,
    ptr: np.ndarray,
    centers: np.ndarray,
    center_ptr: np.ndarray,
    reach: float,
    found: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill each row of ``found`` (centres, limit) with the first points whose squared distance is below
    ``reach``, and ``counts`` with how many there are."""
    for scene in range(len(ptr) - 1):
        first, last = center_ptr[scene], center_ptr[scene + 1]
        xyz = _columns(pos[ptr[scene] : ptr[scene + 1]])
        tree = build_tree(centers[first:last], LANES)
        slots, index, leaves, branches = tree  # Numba cannot hand a named tuple to its threads.
        for branch in prange(leaves.shape[1] // LANES):
            tree_here = Tree(slots, index, leaves, branches)
            _fill_branch(xyz, ptr[scene], tree_here, np.int64(branch), reach, found[first:last], counts[first:last])
