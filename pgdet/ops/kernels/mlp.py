"""MLPs for inference, and single linear layers for training. Each tile passes through all layers,
so no activation leaves the cache.

On edges, the gather before the MLP and the max after it happen in the same pass.
"""

import numpy as np
from numba import prange

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import equal, load, maximum, multiply_add, select, splat, store
from pgdet.ops.kernels.tiles import (
    COLUMNS,
    TILE,
    add_outer_products,
    add_to,
    apply_layer,
    copy_row,
    fill_tile,
    new_tile,
)

# All layers' panels in one buffer; where each layer starts in it; the width of the input and of each output;
# and each layer's floor, which is 0 for a ReLU and else -inf. Numba's threads take no named tuple.
Layers = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
# What is added to the first layer's output, before its ReLU: a table of a multiple of ``COLUMNS`` columns, or of none;
# for each row, the (rows, k) lines of it to add; and their weights, or no rows for weights of 1.
Term = tuple[np.ndarray, np.ndarray, np.ndarray]


@inlined
def _two_tiles(layers: Layers) -> tuple[np.ndarray, np.ndarray]:
    widest = 0
    for width in layers[2]:
        widest = max(widest, width)
    return new_tile(widest, layers[0]), new_tile(widest, layers[0])


@kernel
def _add_term(term: Term, start: int, rows: int, floor: float, tile: np.ndarray) -> None:
    table, sources, weights = term
    for column in range(0, table.shape[1], COLUMNS):
        for row in range(rows):
            total = load(tile, row * tile.shape[1] + column, COLUMNS)
            for own in range(sources.shape[1]):
                line = load(table, sources[start + row, own] * table.shape[1] + column, COLUMNS)
                total = multiply_add(line, weights[start + row, own], total) if len(weights) else total + line
            store(tile, row * tile.shape[1] + column, maximum(total, floor))


@kernel
def _through_layers(
    layers: Layers, term: Term, start: int, rows: int, tile: np.ndarray, spare: np.ndarray
) -> np.ndarray:
    """Returns the one of the two tiles that has the result."""
    panels, starts, widths, floors = layers
    for layer in range(len(floors)):
        adds = layer == 0 and term[0].shape[1] > 0
        floor = np.float32(-np.inf) if adds else floors[layer]
        apply_layer(panels[starts[layer] :], widths[layer], widths[layer + 1], floor, rows, tile, spare)
        tile, spare = spare, tile
        if adds:
            _add_term(term, start, rows, floors[0], tile)
    return tile


@kernel
def _map_rows(layers: Layers, x: np.ndarray, term: Term, first: int, stop: int, out: np.ndarray) -> None:
    tile, spare = _two_tiles(layers)
    for start in range(first, stop, TILE):
        rows = min(TILE, stop - start)
        fill_tile(x, start, rows, tile)
        result = _through_layers(layers, term, start, rows, tile, spare)
        for row in range(rows):
            copy_row(result, row * result.shape[1], out, (start + row) * out.shape[1], out.shape[1])


@kernel
def _pool_edges(
    layers: Layers, pos: np.ndarray, x: np.ndarray, term: Term, centers: np.ndarray,
    targets: np.ndarray, first: int, stop: int, out: np.ndarray,
) -> None:  # fmt: skip
    tile, spare = _two_tiles(layers)
    stride, sources = tile.shape[1], term[1]
    for start in range(first, stop, TILE):
        rows = min(TILE, stop - start)
        for row in range(rows):
            point, center = sources[start + row, 0], targets[start + row]
            for axis in range(3):
                store(tile, row * stride + axis, load(pos, 3 * point + axis, 1) - load(centers, 3 * center + axis, 1))
            copy_row(x, point * x.shape[1], tile, row * stride + 3, x.shape[1])
        result = _through_layers(layers, term, start, rows, tile, spare)
        for row in range(rows):
            for column in range(0, out.shape[1], COLUMNS):
                at = targets[start + row] * out.shape[1] + column
                own, held = load(result, row * stride + column, COLUMNS), load(out, at, COLUMNS)
                store(out, at, select(equal(held, held), maximum(own, held), held))  # As in torch, NaN stays.


@threaded
def map_rows(layers: Layers, x: np.ndarray, term: Term, cuts: np.ndarray, out: np.ndarray) -> None:
    """``out = layers(x)``. Each stretch of rows between two ``cuts`` is one thread's."""
    for task in prange(len(cuts) - 1):
        _map_rows(layers, x, term, cuts[task], cuts[task + 1], out)


@threaded
def pool_edges(
    layers: Layers, pos: np.ndarray, x: np.ndarray, term: Term, centers: np.ndarray,
    targets: np.ndarray, cuts: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Raise ``out[i]`` to ``layers([pos[j] - centers[i], x[j]])`` for each edge from j, the term's source, to i.

    ``out`` is a multiple of ``COLUMNS`` wide. The ``cuts`` part the edges so that no two parts share a target.
    """
    for task in prange(len(cuts) - 1):
        _pool_edges(layers, pos, x, term, centers, targets, cuts[task], cuts[task + 1], out)


@kernel
def _linear_gradients(
    x: np.ndarray, gradient: np.ndarray, sources: np.ndarray, first: int, stop: int, like: np.ndarray,
    of_weight: np.ndarray, of_term: np.ndarray,
) -> None:  # fmt: skip
    left, right, width = new_tile(x.shape[1] + 1, like), new_tile(gradient.shape[1], like), x.shape[1]
    for start in range(first, stop, TILE):
        rows = min(TILE, stop - start)
        fill_tile(x, start, rows, left)
        fill_tile(gradient, start, rows, right)
        for row in range(rows):
            store(left, row * left.shape[1] + width, splat(1.0, 1))
            for column in range(0, of_term.shape[1], COLUMNS):
                own = load(right, row * right.shape[1] + column, COLUMNS)
                add_to(of_term, sources[start + row] * of_term.shape[1] + column, own)
        add_outer_products(rows, left, right, of_weight)


@threaded
def linear_gradients(
    x: np.ndarray, gradient: np.ndarray, sources: np.ndarray, cuts: np.ndarray, like: np.ndarray,
    of_weight: np.ndarray, of_term: np.ndarray,
) -> None:  # fmt: skip
    """For one layer of :func:`map_rows`, each thread's share of the gradients of the transposed weight, with the bias
    as a further row, and of the term. The products are in the type of ``like``."""
    for task in prange(len(cuts) - 1):
        _linear_gradients(x, gradient, sources, cuts[task], cuts[task + 1], like, of_weight[task], of_term[task])
