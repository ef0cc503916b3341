"""Blocks of linear, batch norm and ReLU in training, and the max after them.

Batch statistics force one pass over all rows for each block. Only the linear layers' outputs ``z`` are kept,
and each pass redoes the cheap steps around its product while a tile is in cache.

Widths are multiples of ``LANES``. ``share`` is each row's share in the statistics. A block's ``terms`` are rows
of per-channel numbers: its norm is ``SCALE * z + SHIFT``, and for a gradient ``g`` at the norm's output the
gradient of ``z`` is ``SCALE * g + share * (OFFSET + SLOPE * z)``. Each stretch of rows between two ``cuts`` is one
thread's, and has its own sums.
"""

from typing import Any

import numpy as np
from numba import prange

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import equal, less, load, maximum, multiply_add, select, splat, store
from pgdet.ops.kernels.tiles import TILE, add_outer_products, apply_layer, new_tile
from pgdet.ops.kernels.tree import LANES

SCALE, SHIFT, OFFSET, SLOPE = range(4)
_NO_FLOOR = np.float32(-np.inf)

# A gradient at a norm's output: (rows, channels), and two empty arrays. Behind the max it is instead the gradient
# of each group, the rank of the row that won each channel, and each row's (group, rank in it).
Gradient = tuple[np.ndarray, np.ndarray, np.ndarray]


@inlined
def _get(array: np.ndarray, row: int, column: int) -> Any:
    return load(array, row * array.shape[1] + column, LANES)


@inlined
def _put(array: np.ndarray, row: int, column: int, vector: Any) -> None:
    store(array, row * array.shape[1] + column, vector)


@inlined
def _activation(z: np.ndarray, terms: np.ndarray, row: int, column: int) -> Any:
    return maximum(multiply_add(_get(z, row, column), _get(terms, SCALE, column), _get(terms, SHIFT, column)), 0.0)


@kernel
def _load_activations(z: np.ndarray, terms: np.ndarray, start: int, rows: int, tile: np.ndarray) -> None:
    for row in range(rows):
        for column in range(0, z.shape[1], LANES):
            _put(tile, row, column, _activation(z, terms, start + row, column))


@inlined
def _add_sums(sums: np.ndarray, column: int, first: Any, second: Any, scratch: np.ndarray) -> None:
    """Sums are float32 within a tile, and float64 across tiles."""
    _put(scratch, 0, 0, first)
    _put(scratch, 1, 0, second)
    for which in range(2):
        for lane in range(LANES):
            sums[which, column + lane] += scratch[which, lane]


@kernel
def _add_moments(z: np.ndarray, share: np.ndarray, start: int, stop: int, sums: np.ndarray) -> None:
    scratch = np.empty((2, LANES), np.float32)
    for first in range(start, stop, TILE):
        for column in range(0, z.shape[1], LANES):
            total = squares = splat(0.0, LANES)
            for row in range(first, min(first + TILE, stop)):
                weighted = _get(z, row, column) * share[row]
                total, squares = total + weighted, multiply_add(weighted, _get(z, row, column), squares)
            _add_sums(sums, column, total, squares, scratch)


@kernel
def _forward(
    z: np.ndarray, terms: np.ndarray, panels: np.ndarray, share: np.ndarray,
    start: int, stop: int, out: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    source, target = new_tile(z.shape[1], z), new_tile(out.shape[1], z)
    for first in range(start, stop, TILE):
        rows = min(TILE, stop - first)
        _load_activations(z, terms, first, rows, source)
        apply_layer(panels, z.shape[1], out.shape[1], _NO_FLOOR, rows, source, target)
        for row in range(rows):
            for column in range(0, out.shape[1], LANES):
                _put(out, first + row, column, _get(target, row, column))
        _add_moments(out, share, first, first + rows, sums)


@kernel
def _pool(
    z: np.ndarray, terms: np.ndarray, ptr: np.ndarray, group: int,
    out: np.ndarray, winner: np.ndarray, winning_z: np.ndarray,
) -> None:  # fmt: skip
    for column in range(0, z.shape[1], LANES):
        best = best_z = splat(0.0, LANES)
        best_rank = splat(-1.0, LANES)
        for rank in range(ptr[group + 1] - ptr[group]):
            value = _activation(z, terms, ptr[group] + rank, column)
            better = less(best, value)
            best, best_rank = maximum(value, best), select(better, rank, best_rank)
            best_z = select(better, _get(z, ptr[group] + rank, column), best_z)
        _put(out, group, column, best)
        _put(winner, group, column, best_rank)
        _put(winning_z, group, column, best_z)


@kernel
def _load_gradients(
    gradient: Gradient, z: np.ndarray, terms: np.ndarray, share: np.ndarray, start: int, rows: int, out: np.ndarray
) -> None:
    """The gradient of some rows of ``z``."""
    values, winner, places = gradient
    for row in range(start, start + rows):
        for column in range(0, z.shape[1], LANES):
            if len(places):
                won = equal(_get(winner, places[row, 0], column), places[row, 1])
                own = select(won, _get(values, places[row, 0], column), 0.0)
            else:
                own = _get(values, row, column)
            common = multiply_add(_get(terms, SLOPE, column), _get(z, row, column), _get(terms, OFFSET, column))
            _put(out, row - start, column, multiply_add(_get(terms, SCALE, column), own, common * share[row]))


@kernel
def _backward(
    gradient: Gradient, z: np.ndarray, terms: np.ndarray, share: np.ndarray, transposed: np.ndarray,
    z_before: np.ndarray, terms_before: np.ndarray, start: int, stop: int,
    weight_gradient: np.ndarray, out: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    upstream, inputs, downstream = new_tile(z.shape[1], z), new_tile(out.shape[1], z), new_tile(out.shape[1], z)
    scratch = np.empty((2, LANES), np.float32)
    for first in range(start, stop, TILE):
        rows = min(TILE, stop - first)
        _load_gradients(gradient, z, terms, share, first, rows, upstream)
        _load_activations(z_before, terms_before, first, rows, inputs)
        apply_layer(transposed, z.shape[1], out.shape[1], _NO_FLOOR, rows, upstream, downstream)
        for column in range(0, out.shape[1], LANES):
            total = with_z = splat(0.0, LANES)
            for row in range(rows):
                value = select(less(0.0, _get(inputs, row, column)), _get(downstream, row, column), 0.0)
                _put(out, first + row, column, value)
                total, with_z = total + value, multiply_add(value, _get(z_before, first + row, column), with_z)
            _add_sums(sums, column, total, with_z, scratch)
        add_outer_products(rows, upstream, inputs, weight_gradient)


@threaded
def moments(z: np.ndarray, share: np.ndarray, cuts: np.ndarray, sums: np.ndarray) -> None:
    """Add the weighted sums of ``z`` and of its square to ``sums`` (threads, 2, channels)."""
    for task in prange(len(cuts) - 1):
        _add_moments(z, share, cuts[task], cuts[task + 1], sums[task])


@threaded
def forward(
    z: np.ndarray, terms: np.ndarray, panels: np.ndarray, share: np.ndarray,
    cuts: np.ndarray, out: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """From one block's ``z`` to the next one's, with its :func:`moments`."""
    for task in prange(len(cuts) - 1):
        _forward(z, terms, panels, share, cuts[task], cuts[task + 1], out, sums[task])


@threaded
def pool(
    z: np.ndarray, terms: np.ndarray, ptr: np.ndarray, out: np.ndarray, winner: np.ndarray, winning_z: np.ndarray
) -> None:
    """Each group's largest activation, with the rank and the ``z`` of the first row that has it. Where that
    activation is 0 the rank is -1."""
    for group in prange(len(out)):
        _pool(z, terms, ptr, np.int64(group), out, winner, winning_z)


@threaded
def backward(
    gradient: Gradient, z: np.ndarray, terms: np.ndarray, share: np.ndarray, transposed: np.ndarray,
    z_before: np.ndarray, terms_before: np.ndarray, cuts: np.ndarray,
    weight_gradient: np.ndarray, out: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """From the gradient at a block's norm to that of its weight, and to that at the norm before it.

    ``sums`` gets the sums of the latter, alone and times ``z_before``.
    """
    for task in prange(len(cuts) - 1):
        _backward(
            gradient, z, terms, share, transposed, z_before, terms_before, cuts[task], cuts[task + 1],
            weight_gradient[task], out, sums[task],
        )  # fmt: skip


@threaded
def backward_first(
    gradient: Gradient, z: np.ndarray, terms: np.ndarray, share: np.ndarray, cuts: np.ndarray, out: np.ndarray
) -> None:
    """From the gradient at a block's norm to that of its ``z``."""
    for task in prange(len(cuts) - 1):
        _load_gradients(gradient, z, terms, share, cuts[task], cuts[task + 1] - cuts[task], out[cuts[task] :])
