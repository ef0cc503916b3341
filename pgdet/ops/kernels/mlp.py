"""MLPs for inference. Each tile passes through all layers, so no activation leaves the cache.

On edges, the gather before the MLP and the max after it happen in the same pass.
"""

import numpy as np
from numba import prange

from pgdet.ops.kernels.jit import inlined, kernel, threaded
from pgdet.ops.kernels.simd import load, maximum, store
from pgdet.ops.kernels.tiles import COLUMNS, TILE, apply_layer, new_tile

# All layers' panels in one buffer; where each layer starts in it; the width of the input and of each output;
# and each layer's floor, which is 0 for a ReLU and else -inf. Numba's threads take no named tuple.
Layers = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@inlined
def _apply(layers: Layers, layer: int, rows: int, source: np.ndarray, target: np.ndarray) -> None:
    panels, starts, widths, floors = layers
    apply_layer(panels[starts[layer] :], widths[layer], widths[layer + 1], floors[layer], rows, source, target)


@inlined
def _two_tiles(layers: Layers) -> tuple[np.ndarray, np.ndarray]:
    widest = 0
    for width in layers[2]:
        widest = max(widest, width)
    return new_tile(widest), new_tile(widest)


@kernel
def _map_rows(layers: Layers, x: np.ndarray, out: np.ndarray) -> None:
    tile, spare = _two_tiles(layers)
    for start in range(0, len(x), TILE):
        rows = min(TILE, len(x) - start)
        for row in range(rows):
            for channel in range(x.shape[1]):
                tile[row, channel] = x[start + row, channel]
        for layer in range(len(layers[3])):
            _apply(layers, layer, rows, tile, spare)
            tile, spare = spare, tile
        for row in range(rows):
            for channel in range(out.shape[1]):
                out[start + row, channel] = tile[row, channel]


@kernel
def _pool_edges(
    layers: Layers, pos: np.ndarray, x: np.ndarray, term: np.ndarray, centers: np.ndarray,
    sources: np.ndarray, targets: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    tile, spare = _two_tiles(layers)
    stride = tile.shape[1]
    for start in range(0, len(sources), TILE):
        rows = min(TILE, len(sources) - start)
        for row in range(rows):
            point, center = sources[start + row], targets[start + row]
            for axis in range(3):
                tile[row, axis] = pos[point, axis] - centers[center, axis]
            for channel in range(x.shape[1]):
                tile[row, 3 + channel] = x[point, channel]
        for layer in range(len(layers[3])):
            _apply(layers, layer, rows, tile, spare)
            tile, spare = spare, tile
            for column in range(0, 0 if layer else term.shape[1], COLUMNS):
                for row in range(rows):
                    own, at = load(term, sources[start + row] * term.shape[1] + column, COLUMNS), row * stride + column
                    store(tile, at, maximum(load(tile, at, COLUMNS) + own, 0.0))
        for row in range(rows):
            for column in range(0, out.shape[1], COLUMNS):
                at = targets[start + row] * out.shape[1] + column
                store(out, at, maximum(load(tile, row * stride + column, COLUMNS), load(out, at, COLUMNS)))


@threaded
def map_rows(layers: Layers, x: np.ndarray, cuts: np.ndarray, out: np.ndarray) -> None:
    """``out = layers(x)``. Each stretch of rows between two ``cuts`` is one thread's."""
    for task in prange(len(cuts) - 1):
        _map_rows(layers, x[cuts[task] : cuts[task + 1]], out[cuts[task] : cuts[task + 1]])


@threaded
def pool_edges(
    layers: Layers, pos: np.ndarray, x: np.ndarray, term: np.ndarray, centers: np.ndarray,
    sources: np.ndarray, targets: np.ndarray, cuts: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Raise ``out[i]`` to ``layers([pos[j] - centers[i], x[j]])`` for each edge from j to i.

    Where ``term`` has columns, ``term[j]`` is added to the first layer's output and a ReLU follows. It and
    ``out`` are a multiple of ``COLUMNS`` wide. The ``cuts`` part the edges so that no two parts share a target.
    """
    for task in prange(len(cuts) - 1):
        start, stop = cuts[task], cuts[task + 1]
        _pool_edges(layers, pos, x, term, centers, sources[start:stop], targets[start:stop], out)
