"""The spatial index behind all three searches.

Points are sorted along a space-filling curve and cut into *leaves* of equal size. ``LANES`` leaves make a
*branch*. So one vector operation measures the distance to all leaves of a branch, or to ``LANES`` branches.
"""

from typing import Any, NamedTuple

import numpy as np

from pgdet.ops.kernels.jit import inlined, kernel
from pgdet.ops.kernels.simd import load, maximum

LANES = 16
_CROWDED_CELL = 96
# Each 5-bit number with two zeros after every bit: one axis of a Morton code.
_SPREAD = np.array([int(f"{number:b}", 8) for number in range(32)], np.int32)


class Tree(NamedTuple):
    xyz: np.ndarray  # (3, slots) coordinates, NaN in the slots past the last point
    rows: np.ndarray  # (points,) the row of the input that each slot holds
    leaves: np.ndarray  # (6, leaves) lower and upper corners; inside out where empty
    branches: np.ndarray  # (6, branches rounded up to LANES) likewise


@inlined
def round_up(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple


@inlined
def point_distances(xyz: np.ndarray, start: int, x: float, y: float, z: float) -> Any:
    """Squared distances from a point to ``LANES`` columns of ``xyz``."""
    row = xyz.shape[1]
    dx = load(xyz, start, LANES) - x
    dy = load(xyz, row + start, LANES) - y
    dz = load(xyz, 2 * row + start, LANES) - z
    return dx * dx + dy * dy + dz * dz


@inlined
def gap(low: Any, high: Any, value: Any) -> Any:
    """How far a value lies outside an interval."""
    return maximum(maximum(low - value, value - high), 0.0)


@inlined
def box_distances(boxes: np.ndarray, start: int, x: float, y: float, z: float) -> Any:
    """Squared distances from a point to ``LANES`` boxes.

    Rounding is monotonic, so this never exceeds :func:`point_distances` to a point inside: pruning is exact.
    """
    row = boxes.shape[1]
    dx = gap(load(boxes, start, LANES), load(boxes, 3 * row + start, LANES), x)
    dy = gap(load(boxes, row + start, LANES), load(boxes, 4 * row + start, LANES), y)
    dz = gap(load(boxes, 2 * row + start, LANES), load(boxes, 5 * row + start, LANES), z)
    return dx * dx + dy * dy + dz * dz


@kernel
def _sort_into_cells(pos: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Sort ``order`` by Morton cell within its points' bounds. Returns where each cell ends."""
    x0 = y0 = z0 = np.float32(np.inf)
    x1 = y1 = z1 = np.float32(-np.inf)
    for row in order:
        x, y, z = pos[row, 0], pos[row, 1], pos[row, 2]
        x0, y0, z0, x1, y1, z1 = min(x0, x), min(y0, y), min(z0, z), max(x1, x), max(y1, y), max(z1, z)
    extent = max(x1 - x0, y1 - y0, z1 - z0)
    if not 0 < extent < np.inf:
        return np.empty(0, np.int32)

    side = 2
    while side < len(_SPREAD) and side**3 < len(order):
        side *= 2
    scale = (side - 0.001) / extent
    cells, unsorted = np.empty(len(order), np.int32), np.empty(len(order), np.int32)
    ends = np.zeros(side**3, np.int32)
    for slot, row in enumerate(order):
        i, j, k = (pos[row, 0] - x0) * scale, (pos[row, 1] - y0) * scale, (pos[row, 2] - z0) * scale
        cells[slot] = _SPREAD[int(i)] << 2 | _SPREAD[int(j)] << 1 | _SPREAD[int(k)]
        ends[cells[slot]] += 1
        unsorted[slot] = row
    filled = 0
    for cell in range(len(ends)):
        ends[cell], filled = filled, filled + ends[cell]
    for slot, home in enumerate(cells):
        order[ends[home]] = unsorted[slot]
        ends[home] += 1
    return ends


@kernel
def _spatial_order(pos: np.ndarray) -> np.ndarray:
    """Crowded cells are sorted again within their own bounds, so clusters and far outliers do no harm."""
    order = np.empty(len(pos), np.int32)
    for row in range(len(pos)):
        order[row] = row
    pending = np.empty((len(pos) // _CROWDED_CELL + 1, 2), np.int64)
    pending[0, 0], pending[0, 1], waiting = 0, len(pos), 1
    while waiting:
        waiting -= 1
        first, start = pending[waiting, 0], 0
        for end in _sort_into_cells(pos, order[first : pending[waiting, 1]]):
            if end - start > _CROWDED_CELL:
                pending[waiting, 0], pending[waiting, 1] = first + start, first + end
                waiting += 1
            start = int(end)
    return order


@kernel
def _enclose(lows: np.ndarray, highs: np.ndarray, used: int, size: int, count: int) -> np.ndarray:
    """``count`` boxes, each around ``size`` consecutive ones of the first ``used`` columns."""
    boxes = np.empty((6, count), np.float32)
    for axis in range(3):
        for box in range(count):
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for column in range(box * size, min(box * size + size, used)):
                low, high = min(low, lows[axis, column]), max(high, highs[axis, column])
            boxes[axis, box], boxes[3 + axis, box] = low, high
    return boxes


@kernel
def build_tree(pos: np.ndarray, leaf_size: int) -> Tree:
    """Index finite (N, 3) points. ``leaf_size`` is a multiple of ``LANES``."""
    order = _spatial_order(pos)
    xyz = np.empty((3, round_up(len(pos), leaf_size * LANES)), np.float32)
    for slot in range(xyz.shape[1]):
        for axis in range(3):
            xyz[axis, slot] = pos[order[slot], axis] if slot < len(pos) else np.nan
    leaf_count = xyz.shape[1] // leaf_size
    leaves = _enclose(xyz, xyz, len(pos), leaf_size, leaf_count)
    branches = _enclose(leaves[:3], leaves[3:], leaf_count, LANES, round_up(leaf_count // LANES, LANES))
    return Tree(xyz, order, leaves, branches)
