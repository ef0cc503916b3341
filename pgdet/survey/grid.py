"""Points by the cell of a grid that they lie in."""

import math

import numpy as np

from pgdet.ops.kernels.jit import kernel

_REACH = 2**20  # cells on each side of the anchor
_PHASE = 0.381966  # keeps round coordinates off the cells' borders
_DIGIT_BITS = 14
_DIGIT = 1 << _DIGIT_BITS


def anchor(pos: np.ndarray, size: float) -> np.ndarray:
    """A corner of the grid. It moves with the points, so that shifting a scan changes nothing."""
    some = pos[:: len(pos) // 32 + 1]
    return np.sort(some, axis=0)[len(some) // 2] - _PHASE * size


def group_by_cell(pos: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For two or three coordinates: the rows sorted by cell, and each occupied cell's start and count among them."""
    corner, columns = anchor(pos, size).astype(np.float64), np.ascontiguousarray(pos, np.float64)
    keys, order = np.zeros(len(pos), np.int64), np.empty(len(pos), np.int64)
    bounds = np.empty(len(pos) + 1, np.int64)
    cells = _sort_by_cell(columns, corner, float(size), keys, order, np.empty_like(order), bounds)
    return order, bounds[:cells], np.diff(bounds[: cells + 1])


@kernel
def _sort_by_cell(
    pos: np.ndarray, corner: np.ndarray, size: float,
    keys: np.ndarray, order: np.ndarray, spare: np.ndarray, bounds: np.ndarray,
) -> int:  # fmt: skip
    """A radix sort on as few digits as the cells need. Returns the number of occupied ones."""
    cell_count = 1
    for axis in range(pos.shape[1]):
        low, high = _REACH, -_REACH
        for row in range(len(pos)):
            spare[row] = math.floor(min(max((pos[row, axis] - corner[axis]) / size, -_REACH), _REACH - 2))
            low, high = min(low, spare[row]), max(high, spare[row])
        for row in range(len(pos)):
            keys[row], order[row] = keys[row] * (high - low + 1) + spare[row] - low, row
        cell_count *= high - low + 1

    starts, shift = np.empty(_DIGIT + 1, np.int64), 0
    while shift < 63 and cell_count >> shift:
        for digit in range(len(starts)):
            starts[digit] = 0
        for row in range(len(pos)):
            starts[(keys[row] >> shift & _DIGIT - 1) + 1] += 1
            spare[row] = order[row]
        for digit in range(_DIGIT):
            starts[digit + 1] += starts[digit]
        for row in spare:
            digit = keys[row] >> shift & _DIGIT - 1
            order[starts[digit]] = row
            starts[digit] += 1
        shift += _DIGIT_BITS

    cells, last = 0, -1
    for place in range(len(order)):
        bounds[cells] = place
        cells, last = cells + (keys[order[place]] != last), keys[order[place]]
    bounds[cells] = len(order)
    return cells


def spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges of these starts and counts, end to end."""
    return np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)
