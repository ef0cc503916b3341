"""MLPs for inference, run a few dozen rows at a time so that no activation leaves the cache.

On edges, the gather before the MLP and the max after it happen in the same pass.
"""

from typing import NamedTuple

import numpy as np
from numba import prange
from numba.core.registry import cpu_target

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import load, maximum, multiply_add, store

# Six rows of this many columns fill most of the vector registers. Numba's cache is kept per processor.
COLUMNS = 64 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 16
_ROWS = 6
_TILE = 8 * _ROWS


class Layers(NamedTuple):
    """Affine layers in one buffer. Each is a row of panels, and a panel is the bias and then the weights
    of ``COLUMNS`` outputs, (1 + inputs, COLUMNS)."""

    panels: np.ndarray
    starts: np.ndarray  # (layers + 1,) where each begins in `panels`
    widths: np.ndarray  # (layers + 1,) the input's, then each output's
    floors: np.ndarray  # (layers,) 0 for a ReLU, else -inf


@kernel
def aligned_empty(size: int) -> np.ndarray:
    """Floats that start on a cache line: a vector load across two lines costs double."""
    buffer = np.empty(size + 16, np.float32)
    skip = (-np.int64(buffer.ctypes.data) % 64) // 4
    return buffer[skip : skip + size]


@threaded
def pack(weight: np.ndarray, scale: np.ndarray, bias: np.ndarray, panels: np.ndarray) -> None:
    """Write the layer ``scale * (weight @ x) + bias`` as panels."""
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


@kernel
def _apply(layers: Layers, layer: int, rows: int, source: np.ndarray, target: np.ndarray) -> None:
    """One layer on the first ``rows`` rows of a tile."""
    panels, inputs, floor = layers.panels, layers.widths[layer], layers.floors[layer]
    stride = target.shape[1]
    for column in range(0, layers.widths[layer + 1], COLUMNS):
        panel = layers.starts[layer] + column * (1 + inputs)
        for row in range(0, rows, _ROWS):
            a = b = c = d = e = f = load(panels, panel, COLUMNS)
            top = np.uintp(row)  # Unsigned indices spare Numba's test for negative ones.
            for depth in range(np.uintp(inputs)):
                weights = load(panels, panel + (1 + np.intp(depth)) * COLUMNS, COLUMNS)
                a = multiply_add(source[top, depth], weights, a)
                b = multiply_add(source[top + np.uintp(1), depth], weights, b)
                c = multiply_add(source[top + np.uintp(2), depth], weights, c)
                d = multiply_add(source[top + np.uintp(3), depth], weights, d)
                e = multiply_add(source[top + np.uintp(4), depth], weights, e)
                f = multiply_add(source[top + np.uintp(5), depth], weights, f)
            at = row * stride + column
            store(target, at, maximum(a, floor))
            store(target, at + stride, maximum(b, floor))
            store(target, at + 2 * stride, maximum(c, floor))
            store(target, at + 3 * stride, maximum(d, floor))
            store(target, at + 4 * stride, maximum(e, floor))
            store(target, at + 5 * stride, maximum(f, floor))


@kernel
def _tile(layers: Layers) -> np.ndarray:
    widest = 0
    for width in layers.widths:
        widest = max(widest, width)
    # An odd number of cache lines to a row keeps the rows out of each other's cache sets.
    stride = (widest + COLUMNS - 1) // COLUMNS * COLUMNS | 16
    tile = aligned_empty(_TILE * stride)
    for item in range(len(tile)):
        tile[item] = 0  # Spare rows are multiplied too, and denormal leftovers would be slow.
    return tile.reshape(_TILE, stride)


@inlined
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for item in range(count):
        target[item] = source[item]


@kernel
def _map_rows(layers: Layers, x: np.ndarray, out: np.ndarray) -> None:
    tile, spare = _tile(layers), _tile(layers)
    for start in range(0, len(x), _TILE):
        rows = min(_TILE, len(x) - start)
        for row in range(rows):
            _copy(x[start + row], tile[row], x.shape[1])
        for layer in range(len(layers.floors)):
            _apply(layers, layer, rows, tile, spare)
            tile, spare = spare, tile
        for row in range(rows):
            _copy(tile[row], out[start + row], out.shape[1])


@kernel
def _pool_edges(
    layers: Layers, pos: np.ndarray, x: np.ndarray, term: np.ndarray, centers: np.ndarray,
    sources: np.ndarray, targets: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    tile, spare = _tile(layers), _tile(layers)
    stride = tile.shape[1]
    for start in range(0, len(sources), _TILE):
        rows = min(_TILE, len(sources) - start)
        for row in range(rows):
            point, center = sources[start + row], targets[start + row]
            for axis in range(3):
                spare[row, axis] = pos[point, axis] - centers[center, axis]
            for channel in range(x.shape[1]):
                spare[row, 3 + channel] = x[point, channel]
        _apply(layers, np.intp(0), rows, spare, tile)
        if term.shape[1]:
            for row in range(rows):
                for column in range(0, term.shape[1], COLUMNS):
                    own = load(term, sources[start + row] * term.shape[1] + column, COLUMNS)
                    at = row * stride + column
                    store(tile, at, maximum(load(tile, at, COLUMNS) + own, 0.0))
        for layer in range(1, len(layers.floors)):
            _apply(layers, layer, rows, tile, spare)
            tile, spare = spare, tile
        for row in range(rows):
            for column in range(0, out.shape[1], COLUMNS):
                at = targets[start + row] * out.shape[1] + column
                store(out, at, maximum(load(tile, row * stride + column, COLUMNS), load(out, at, COLUMNS)))


@threaded
def map_rows(
    panels: np.ndarray, starts: np.ndarray, widths: np.ndarray, floors: np.ndarray,
    x: np.ndarray, cuts: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """``out = layers(x)``. Each stretch of rows between two ``cuts`` is one thread's."""
    for task in prange(len(cuts) - 1):
        start, stop = cuts[task], cuts[task + 1]
        _map_rows(Layers(panels, starts, widths, floors), x[start:stop], out[start:stop])


@threaded
def pool_edges(
    panels: np.ndarray, starts: np.ndarray, widths: np.ndarray, floors: np.ndarray,
    pos: np.ndarray, x: np.ndarray, term: np.ndarray, centers: np.ndarray,
    sources: np.ndarray, targets: np.ndarray, cuts: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Raise ``out[i]`` to ``layers([pos[j] - centers[i], x[j]])`` for each edge from j to i.

    Where ``term`` has columns, ``term[j]`` is added to the first layer's output and a ReLU follows. It and
    ``out`` are a multiple of ``COLUMNS`` wide. The ``cuts`` part the edges so that no two parts share a target.
    """
    for task in prange(len(cuts) - 1):
        start, stop = cuts[task], cuts[task + 1]
        layers = Layers(panels, starts, widths, floors)
        _pool_edges(layers, pos, x, term, centers, sources[start:stop], targets[start:stop], out)
