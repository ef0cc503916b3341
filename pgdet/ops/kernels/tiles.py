"""Matrix products on tiles: a few dozen rows of activations, small enough to stay in the nearest cache."""

from typing import Any

import numpy as np
from numba import prange

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import has, item, load, maximum, multiply_add, splat, store

# ROWS x COLUMNS sums fill most of the vector registers.
COLUMNS = 64 if has("avx512f") else 16
ROWS = 6
TILE = 8 * ROWS


def padded(width: int) -> int:
    return -(-width // COLUMNS) * COLUMNS


def aligned_empty(*shape: int) -> np.ndarray:
    """Floats that start on a cache line, since a vector load across two lines costs double.

    NumPy's allocator asks for huge pages, so first touching a large array costs far less than with torch's.
    """
    buffer = np.empty(np.prod(shape) + 16, np.float32)
    skip = -buffer.ctypes.data % 64 // 4
    return buffer[skip : skip + len(buffer) - 16].reshape(shape)


@kernel
def aligned_rows(rows: int, width: int) -> np.ndarray:
    """As :func:`aligned_empty`, for kernels, and zeroed."""
    buffer = np.zeros(rows * width + 16, np.float32)
    skip = -np.int64(buffer.ctypes.data) % 64 // 4
    return buffer[skip : skip + rows * width].reshape(rows, width)


@inlined
def new_tile(width: int) -> np.ndarray:
    """Its spare rows are multiplied too, and so must not be denormal. An odd number of cache lines to a row keeps the
    rows out of each other's cache sets."""
    return aligned_rows(TILE, (width + COLUMNS - 1) // COLUMNS * COLUMNS + 16 | 16)


@threaded
def pack(weight: np.ndarray, scale: np.ndarray, bias: np.ndarray, panels: np.ndarray) -> None:
    """Write the layer ``scale * (weight @ x) + bias`` as a row of panels.

    A panel holds the bias and then the weights of ``COLUMNS`` outputs, (1 + inputs, COLUMNS).
    """
    outputs, inputs = weight.shape
    for panel in prange((outputs + COLUMNS - 1) // COLUMNS):
        first = np.int64(panel) * COLUMNS
        _pack_panel(weight[first:], scale[first:], bias[first:], panels[first * (1 + inputs) :])


@kernel
def _pack_panel(weight: np.ndarray, scale: np.ndarray, bias: np.ndarray, panel: np.ndarray) -> None:
    used = min(COLUMNS, len(weight))
    for depth in range(1 + weight.shape[1]):
        line = panel[depth * COLUMNS :]
        for column in range(used):
            line[column] = weight[column, depth - 1] * scale[column] if depth else bias[column]
        for column in range(used, COLUMNS):
            line[column] = 0


@inlined
def _product(
    start: Any, left: np.ndarray, left_at: int, row_step: int, left_step: int,
    right: np.ndarray, right_at: int, right_step: int, depth: int,
) -> Any:  # fmt: skip
    """``start`` plus ROWS rows of ``left`` times COLUMNS columns of ``right``, summed over ``depth`` steps."""
    a = b = c = d = e = f = start
    for _ in range(depth):
        line = load(right, right_at, COLUMNS)
        a = multiply_add(item(left, left_at), line, a)
        b = multiply_add(item(left, left_at + row_step), line, b)
        c = multiply_add(item(left, left_at + 2 * row_step), line, c)
        d = multiply_add(item(left, left_at + 3 * row_step), line, d)
        e = multiply_add(item(left, left_at + 4 * row_step), line, e)
        f = multiply_add(item(left, left_at + 5 * row_step), line, f)
        left_at += left_step
        right_at += right_step
    return a, b, c, d, e, f


@kernel
def apply_layer(
    panels: np.ndarray, inputs: int, outputs: int, floor: float, rows: int, source: np.ndarray, target: np.ndarray
) -> None:
    """``target = max(layer(source), floor)`` on the first ``rows`` rows of two tiles."""
    step, stride = source.shape[1], target.shape[1]
    for column in range(0, outputs, COLUMNS):
        panel = column * (1 + inputs)
        for row in range(0, rows, ROWS):
            bias = load(panels, panel, COLUMNS)
            a, b, c, d, e, f = _product(bias, source, row * step, step, 1, panels, panel + COLUMNS, COLUMNS, inputs)
            at = row * stride + column
            store(target, at, maximum(a, floor))
            store(target, at + stride, maximum(b, floor))
            store(target, at + 2 * stride, maximum(c, floor))
            store(target, at + 3 * stride, maximum(d, floor))
            store(target, at + 4 * stride, maximum(e, floor))
            store(target, at + 5 * stride, maximum(f, floor))


@inlined
def add_to(array: np.ndarray, at: int, vector: Any) -> None:
    store(array, at, load(array, at, COLUMNS) + vector)


@kernel
def add_outer_products(rows: int, left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
    """``total += left.T @ right`` over the first ``rows`` rows of two tiles. Its shape is in whole ROWS and COLUMNS."""
    zero, stride = splat(0.0, COLUMNS), total.shape[1]
    for column in range(0, stride, COLUMNS):
        for row in range(0, len(total), ROWS):
            a, b, c, d, e, f = _product(zero, left, row, 1, left.shape[1], right, column, right.shape[1], rows)
            at = row * stride + column
            add_to(total, at, a)
            add_to(total, at + stride, b)
            add_to(total, at + 2 * stride, c)
            add_to(total, at + 3 * stride, d)
            add_to(total, at + 4 * stride, e)
            add_to(total, at + 5 * stride, f)
