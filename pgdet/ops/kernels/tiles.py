"""Matrix products on tiles: a few dozen rows of activations, small enough to stay in the nearest cache.

Tiles and weights are float32 or bfloat16, and sums are float32. A step of a product takes one float32 of each, or two
bfloat16.
"""

import math
from typing import Any

import numpy as np
from numba import prange

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import add_product, has, load, maximum, splat, store

# ROWS x COLUMNS sums fill most of the vector registers.
COLUMNS = 64 if has("avx512f") else 16
ROWS = 6
TILE = 8 * ROWS
HAS_BFLOAT16 = has("avx512bf16")


def padded(width: int) -> int:
    return -(-width // COLUMNS) * COLUMNS


def panel_lines(inputs: int) -> int:
    return 1 + inputs + inputs % 2


_padded, _panel_lines = inlined(padded), inlined(panel_lines)


def aligned_empty(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """It starts on a cache line, since a vector load across two lines costs double.

    NumPy's allocator asks for huge pages, so first touching a large array costs far less than with torch's.
    """
    size = math.prod(shape)
    buffer = np.empty(size + 32, dtype)
    skip = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[skip : skip + size].reshape(shape)


@kernel
def aligned_rows(rows: int, width: int, like: np.ndarray) -> np.ndarray:
    """As :func:`aligned_empty`, for kernels, and zeroed."""
    buffer = np.zeros(rows * width + 32, like.dtype)
    skip = -np.int64(buffer.ctypes.data) % 64 // like.itemsize
    return buffer[skip : skip + rows * width].reshape(rows, width)


@inlined
def new_tile(width: int, like: np.ndarray) -> np.ndarray:
    """Its spare rows are multiplied too, and so must not be denormal. An odd number of cache lines to a row keeps the
    rows out of each other's cache sets."""
    line = 64 // like.itemsize
    return aligned_rows(TILE, (_padded(width) + line) | line, like)


@inlined
def copy_row(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    whole = count - count % 16
    for column in range(0, whole, 16):
        store(target, at + column, load(source, start + column, 16))
    for column in range(whole, count):
        store(target, at + column, load(source, start + column, 1))


@kernel
def fill_tile(x: np.ndarray, first: int, rows: int, tile: np.ndarray) -> None:
    for row in range(rows):
        copy_row(x, (first + row) * x.shape[1], tile, row * tile.shape[1], x.shape[1])


@threaded
def pack(weight: np.ndarray, scale: np.ndarray, bias: np.ndarray, panels: np.ndarray) -> None:
    """Write the layer ``scale * (weight @ x) + bias`` as a row of panels.

    A panel holds the bias of ``COLUMNS`` outputs, and then their weights for each step of the product.
    """
    for panel in prange((len(weight) + COLUMNS - 1) // COLUMNS):
        _pack_panel(weight, scale, bias, np.int64(panel) * COLUMNS, panels)


@kernel
def _pack_panel(weight: np.ndarray, scale: np.ndarray, bias: np.ndarray, first: int, panels: np.ndarray) -> None:
    used, inputs, pair = min(COLUMNS, len(weight) - first), weight.shape[1], 4 // panels.itemsize
    at, lines = first * _panel_lines(inputs), _panel_lines(inputs)
    for line in range(0 if used < COLUMNS else max(lines - 2, 0), lines):
        store(panels, at + line * COLUMNS, splat(0.0, COLUMNS))
    copy_row(bias, first, panels, at, used)
    for start in range(0, inputs, 16):  # In such strips, what is read and what is written both stay in cache.
        for column in range(used):
            factor, source = load(scale, first + column, 1), (first + column) * inputs
            for depth in range(start, min(start + 16, inputs)):
                odd = depth & pair - 1
                store(
                    panels,
                    at + (1 + depth - odd) * COLUMNS + column * pair + odd,
                    factor * load(weight, source + depth, 1),
                )


@inlined
def _product(
    start: Any, left: np.ndarray, left_at: int, row_step: int, left_step: int,
    right: np.ndarray, right_at: int, right_step: int, steps: int,
) -> Any:  # fmt: skip
    """``start`` plus ROWS rows of ``left`` times COLUMNS columns of ``right``, summed over some steps."""
    a = b = c = d = e = f = start
    for _ in range(steps):
        a = add_product(a, left, left_at, right, right_at)
        b = add_product(b, left, left_at + row_step, right, right_at)
        c = add_product(c, left, left_at + 2 * row_step, right, right_at)
        d = add_product(d, left, left_at + 3 * row_step, right, right_at)
        e = add_product(e, left, left_at + 4 * row_step, right, right_at)
        f = add_product(f, left, left_at + 5 * row_step, right, right_at)
        left_at += left_step
        right_at += right_step
    return a, b, c, d, e, f


@kernel
def apply_layer(
    panels: np.ndarray, inputs: int, outputs: int, floor: float, rows: int, source: np.ndarray, target: np.ndarray
) -> None:
    """``target = max(layer(source), floor)`` on the first ``rows`` rows of two tiles."""
    step, stride, pair = source.shape[1], target.shape[1], 4 // panels.itemsize
    steps = (inputs + pair - 1) // pair
    for column in range(0, outputs, COLUMNS):
        panel = column * _panel_lines(inputs)
        for row in range(0, rows, ROWS):
            bias = load(panels, panel, COLUMNS)
            a, b, c, d, e, f = _product(
                bias, source, row * step, step, pair, panels, panel + COLUMNS, pair * COLUMNS, steps
            )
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
def _pair_rows(tile: np.ndarray, rows: int) -> None:
    """Interleave each even row of a bfloat16 tile with the next, in place."""
    halves, width = tile.view(np.uint16), tile.shape[1]
    pairs, line = tile.reshape(-1).view(np.uint32), np.empty(width, np.uint32)
    for row in range(0, rows, 2):
        even, odd, mask = halves[row], halves[row + 1], np.uint32(0xFFFFFFFF if row + 1 < rows else 0xFFFF)
        for column in range(width):
            line[column] = (np.uint32(even[column]) | np.uint32(odd[column]) << np.uint32(16)) & mask
        own = pairs[row // 2 * width :]
        for column in range(width):
            own[column] = line[column]


@kernel
def add_outer_products(rows: int, left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
    """``total += left.T @ right`` over the first ``rows`` rows of two tiles. Its shape is in whole ROWS and COLUMNS.

    The tiles are left in disorder.
    """
    zero, stride, pair = splat(0.0, COLUMNS), total.shape[1], 4 // left.itemsize
    left_step, right_step, steps = pair * left.shape[1], pair * right.shape[1], (rows + pair - 1) // pair
    if pair == 2:
        _pair_rows(left, rows)
        _pair_rows(right, rows)
    for column in range(0, stride, COLUMNS):
        for row in range(0, len(total), ROWS):
            a, b, c, d, e, f = _product(
                zero, left, pair * row, pair, left_step, right, pair * column, right_step, steps
            )
            at = row * stride + column
            add_to(total, at, a)
            add_to(total, at + stride, b)
            add_to(total, at + 2 * stride, c)
            add_to(total, at + 3 * stride, d)
            add_to(total, at + 4 * stride, e)
            add_to(total, at + 5 * stride, f)
