"""Points by the cell of a grid that they lie in."""

import numpy as np

_REACH = 2**20  # cells on each side of the anchor
_PHASE = 0.381966  # keeps round coordinates off the cells' borders


def anchor(pos: np.ndarray, size: float) -> np.ndarray:
    """A corner of the grid. It moves with the points, so that shifting a scan changes nothing."""
    some = pos[:: len(pos) // 32 + 1]
    return np.sort(some, axis=0)[len(some) // 2] - _PHASE * size


def group_by_cell(pos: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For two or three coordinates: the rows sorted by cell, and each occupied cell's start and count among them."""
    keys = np.zeros(len(pos), np.int64)
    for column, corner in zip(pos.T, anchor(pos, size), strict=True):
        keys *= 2 * _REACH
        keys += np.floor((column - corner) / size).clip(-_REACH, _REACH - 1).astype(np.int64)
    order = keys.argsort()
    keys = keys[order]
    bounds = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    return order, bounds[:-1], bounds[1:] - bounds[:-1]


def spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges of these starts and counts, end to end."""
    return np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)
