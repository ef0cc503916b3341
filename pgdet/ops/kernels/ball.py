"""First-K ball query. The points are sieved for each branch of a tree of the centres, then for each leaf, and then for
each centre. Sieving keeps their order and takes no branch, so nothing is sorted and nothing mispredicted."""

import numpy as np
from numba import prange

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import bit_count, less, load, splat, store, store_those
from pgdet.ops.kernels.tree import LANES, build_tree, distances_to_box, point_distances


@inlined
def _new_list(capacity: int) -> np.ndarray:
    """Lines of x, y, z and the bits of the row. After the last point comes a vector of NaN."""
    return np.empty((4, capacity + 2 * LANES), np.float32)


@kernel
def _listed(pos: np.ndarray, first_row: int) -> np.ndarray:
    points = _new_list(len(pos))
    rows = points[3].view(np.int32)
    for row in range(len(pos)):
        points[0, row], points[1, row], points[2, row], rows[row] = (
            pos[row, 0],
            pos[row, 1],
            pos[row, 2],
            first_row + row,
        )
    store(points, len(pos), splat(np.nan, LANES))
    return points


@inlined
def _sieve(points: np.ndarray, count: int, boxes: np.ndarray, box: int, reach: float, out: np.ndarray) -> int:
    """List those within the squared distance ``reach`` of a box."""
    kept, line = 0, points.shape[1]
    for start in range(0, count, LANES):
        near = less(distances_to_box(points, start, boxes, box), reach)
        for part in range(4):
            store_those(out, part * line + kept, near, load(points, part * line + start, LANES))
        kept += bit_count(near)
    store(out, kept, splat(np.nan, LANES))
    return kept


@kernel
def _fill(
    points: np.ndarray, xyz: np.ndarray, rows: np.ndarray, leaves: np.ndarray, branches: np.ndarray,
    task: int, tasks: int, reach: float, found: np.ndarray, counts: np.ndarray,
) -> None:  # fmt: skip
    """The balls of every ``tasks``-th branch of centres."""
    count, limit = points.shape[1] - 2 * LANES, found.shape[1] - LANES
    near_branch, near_leaf, found_bits = _new_list(count), _new_list(count), found.view(np.float32)
    for branch in range(task, leaves.shape[1] // LANES, tasks):
        in_branch = _sieve(points, count, branches, branch, reach, near_branch)
        for leaf in range(branch * LANES, (branch + 1) * LANES):
            in_leaf = _sieve(near_branch, in_branch, leaves, leaf, reach, near_leaf)
            for slot in range(leaf * LANES, min((leaf + 1) * LANES, len(rows))):
                x, y, z, at, filled, start = xyz[0, slot], xyz[1, slot], xyz[2, slot], rows[slot] * found.shape[1], 0, 0
                while start < in_leaf and filled < limit:
                    inside = less(point_distances(near_leaf, start, x, y, z), reach)
                    store_those(found_bits, at + filled, inside, load(near_leaf, 3 * points.shape[1] + start, LANES))
                    filled, start = filled + bit_count(inside), start + LANES
                counts[rows[slot]] = min(filled, limit)


@threaded
def search(
    pos: np.ndarray, ptr: np.ndarray, centers: np.ndarray, center_ptr: np.ndarray,
    reach: float, found: np.ndarray, counts: np.ndarray, tasks: int,
) -> None:  # fmt: skip
    """Fill each row of ``found`` (centres, limit + LANES) with the first points whose squared distance is below
    ``reach``, and ``counts`` with how many there are, up to the limit."""
    for scene in range(len(ptr) - 1):
        first, last = center_ptr[scene], center_ptr[scene + 1]
        points = _listed(pos[ptr[scene] : ptr[scene + 1]], ptr[scene])
        xyz, rows, leaves, branches = build_tree(centers[first:last], LANES)  # Numba's threads take no named tuple.
        for task in prange(tasks):
            _fill(
                points, xyz, rows, leaves, branches, np.int64(task), tasks, reach, found[first:last], counts[first:last]
            )
