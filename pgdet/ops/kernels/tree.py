"""The spatial index behind all three searches.

Points are sorted along a space-filling curve and cut into *leaves* of equal size. ``LANES`` leaves make a
*branch*. So one vector operation measures the distance to all leaves of a branch, or to ``LANES`` branches.
"""

from typing import Any, NamedTuple

import numpy as np

from pgdet.ops.kernels.jit import inlined, kernel
from pgdet.ops.kernels.simd import largest, load, maximum, minimum, splat, store

LANES = 16
_CROWDED_CELL = 96
# Points that do not fit the cache are first dealt into few cells, each of which then does.
_MOST_CELLS, _MOST_STREAMS, _CACHED = 32**3, 8**3, 100_000
_NORMAL = 1 << 30  # With this bit, a row reads as a float that is not denormal, and so not slow.
# Each 5-bit number with two zeros after every bit: one axis of a Morton code.
_SPREAD = np.array([int(f"{number:b}", 8) for number in range(32)], np.uint16)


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
def _gap(low: Any, high: Any, other_low: Any, other_high: Any) -> Any:
    """How far apart two intervals lie."""
    return maximum(maximum(low - other_high, other_low - high), 0.0)


@inlined
def _from_boxes(boxes: np.ndarray, start: int, low: Any, high: Any) -> Any:
    """Rounding is monotonic, so this never exceeds :func:`point_distances` between points inside: pruning is exact."""
    row = boxes.shape[1]
    dx = _gap(load(boxes, start, LANES), load(boxes, 3 * row + start, LANES), low[0], high[0])
    dy = _gap(load(boxes, row + start, LANES), load(boxes, 4 * row + start, LANES), low[1], high[1])
    dz = _gap(load(boxes, 2 * row + start, LANES), load(boxes, 5 * row + start, LANES), low[2], high[2])
    return dx * dx + dy * dy + dz * dz


@inlined
def box_distances(boxes: np.ndarray, start: int, x: float, y: float, z: float) -> Any:
    """Squared distances from a point to ``LANES`` boxes."""
    return _from_boxes(boxes, start, (x, y, z), (x, y, z))


@inlined
def between_boxes(boxes: np.ndarray, start: int, others: np.ndarray, other: int) -> Any:
    """Squared distances from one box to ``LANES`` boxes."""
    low, high = (
        (others[0, other], others[1, other], others[2, other]),
        (others[3, other], others[4, other], others[5, other]),
    )
    return _from_boxes(boxes, start, low, high)


@inlined
def distances_to_box(xyz: np.ndarray, start: int, boxes: np.ndarray, box: int) -> Any:
    """Squared distances from ``LANES`` columns of ``xyz`` to one box."""
    x, y, z = (
        load(xyz, start, LANES),
        load(xyz, xyz.shape[1] + start, LANES),
        load(xyz, 2 * xyz.shape[1] + start, LANES),
    )
    dx, dy = _gap(boxes[0, box], boxes[3, box], x, x), _gap(boxes[1, box], boxes[4, box], y, y)
    dz = _gap(boxes[2, box], boxes[5, box], z, z)
    return dx * dx + dy * dy + dz * dz


@kernel
def _sort_into_cells(points: np.ndarray, out: np.ndarray, ends: np.ndarray) -> int:
    """Copy records of x, y, z and row to ``out``, sorted by Morton cell within their bounds.

    ``ends`` gets where each cell ends. Returns the number of cells, which is 0 where all points are one.
    """
    low = high = load(points, 0, 4)
    for row in range(len(points)):
        low, high = minimum(low, load(points, 4 * row, 4)), maximum(high, load(points, 4 * row, 4))
    store(out, 0, high - low)
    extent = max(out[0, 0], out[0, 1], out[0, 2])
    store(out, 0, low)
    if not 0 < extent < np.inf:
        return 0
    side = 2
    while side < len(_SPREAD) and side**3 < min(len(points), _MOST_CELLS if len(points) < _CACHED else _MOST_STREAMS):
        side *= 2
    x, y, z, scale, cells = out[0, 0], out[0, 1], out[0, 2], (side - 0.001) / extent, np.empty(len(points), np.uint16)
    ends[: side**3] = 0
    for row in range(len(points)):
        i, j, k = (points[row, 0] - x) * scale, (points[row, 1] - y) * scale, (points[row, 2] - z) * scale
        cells[row] = _SPREAD[np.uint8(i)] << 2 | _SPREAD[np.uint8(j)] << 1 | _SPREAD[np.uint8(k)]
        ends[cells[row]] += 1
    filled = 0
    for cell in range(side**3):
        ends[cell], filled = filled, filled + ends[cell]
    for row in range(len(points)):
        store(out, 4 * np.int64(ends[cells[row]]), load(points, 4 * row, 4))
        ends[cells[row]] += 1
    return side**3


@kernel
def _enclose(lows: np.ndarray, highs: np.ndarray, used: int, size: int, count: int) -> np.ndarray:
    """``count`` boxes, each around ``size`` consecutive ones of the first ``used`` columns."""
    boxes = np.empty((6, count), np.float32)
    for axis in range(3):
        for box in range(count):
            low, high = splat(np.inf, LANES), splat(-np.inf, LANES)
            for at in range(
                axis * lows.shape[1] + box * size, axis * lows.shape[1] + min(box * size + size, used), LANES
            ):
                low, high = minimum(low, load(lows, at, LANES)), maximum(high, load(highs, at, LANES))
            boxes[axis, box], boxes[3 + axis, box] = -largest(0.0 - low), largest(high)
    return boxes


@kernel
def build_tree(pos: np.ndarray, leaf_size: int) -> Tree:
    """Index finite (N, 3) points. ``leaf_size`` is a multiple of ``LANES``.

    Crowded cells are sorted again within their own bounds, so clusters and far outliers do no harm.
    """
    slots = round_up(len(pos), leaf_size * LANES)
    records, spare = np.empty((slots, 4), np.float32), np.empty((slots, 4), np.float32)
    bits = records.view(np.int32)
    for row in range(len(pos)):
        records[row, 0], records[row, 1], records[row, 2], bits[row, 3] = (
            pos[row, 0],
            pos[row, 1],
            pos[row, 2],
            row | _NORMAL,
        )
    ends, pending = np.empty(_MOST_CELLS, np.int32), np.empty((len(pos) // _CROWDED_CELL + 1, 2), np.int64)
    pending[0, 0], pending[0, 1], waiting = 0, len(pos), int(len(pos) > 0)
    while waiting:
        waiting -= 1
        first, last, start = pending[waiting, 0], pending[waiting, 1], 0
        cells = _sort_into_cells(records[first:last], spare, ends)
        for row in range(last - first if cells else 0):
            store(records, 4 * (first + row), load(spare, 4 * row, 4))
        for end in ends[:cells]:
            if end - start > _CROWDED_CELL:
                pending[waiting, 0], pending[waiting, 1] = first + start, first + end
                waiting += 1
            start = int(end)

    columns = spare.reshape(4, slots)
    xyz, rows = columns[:3], columns[3].view(np.int32)[: len(pos)]
    for slot in range(len(pos)):
        xyz[0, slot], xyz[1, slot], xyz[2, slot] = records[slot, 0], records[slot, 1], records[slot, 2]
        rows[slot] = bits[slot, 3] ^ _NORMAL
    for axis in range(3):
        for slot in range(len(pos), slots):
            xyz[axis, slot] = np.nan
    leaves = _enclose(xyz, xyz, len(pos), leaf_size, slots // leaf_size)
    branch_count = round_up(leaves.shape[1] // LANES, LANES)
    return Tree(xyz, rows, leaves, _enclose(leaves[:3], leaves[3:], leaves.shape[1], LANES, branch_count))
