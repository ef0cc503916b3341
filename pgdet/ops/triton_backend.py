"""The Triton backend. Only a ball query makes the host wait, for its number of edges."""

import contextlib
from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor

from pgdet.errors import InputError
from pgdet.ops.kernels import gpu
from pgdet.ops.layout import Layout

EXACT = {"enable_fp_fusion": False}
TILES = {"QUERIES": 16, "POINTS": 64, "num_warps": 4}
_LEAST_BLOCK, _LARGEST_BLOCK, _POINTS_PER_WARP = 256, 4096, 256


def fps_blocks(largest_scene: int) -> dict[str, int]:
    block = min(max(triton.next_power_of_2(largest_scene), _LEAST_BLOCK), _LARGEST_BLOCK)
    warps = max(block // _POINTS_PER_WARP, 1)
    return {
        "BLOCK": block,
        "num_warps": warps,
        "maxnreg": min(2048 // warps, 255),
    }  # A scene has its processor to itself.


def fps(pos: Tensor, layout: Layout, picked: Layout) -> Tensor:
    nearest, picks = pos.new_full((len(pos),), torch.inf), picked.ptr.new_empty(picked.rows)
    arguments = *_columns(pos), layout.ptr, picked.ptr, nearest, picks
    _launch(gpu.farthest_points, len(layout), *arguments, **fps_blocks(max(layout.sizes)))
    return picks


def ball_query(
    pos: Tensor, layout: Layout, centers: Tensor, center_layout: Layout, radius: float, limit: int
) -> Tensor:
    found, counts = _search(gpu.balls, pos, layout, centers, center_layout, limit, float(np.float32(radius) ** 2))
    return _edges(found, counts, int(counts.sum()))


def knn(pos: Tensor, layout: Layout, queries: Tensor, query_layout: Layout, k: int) -> Tensor:
    total = sum(min(k, size) * count for size, count in zip(layout.sizes, query_layout.sizes, strict=True))
    return _edges(*_search(gpu.nearest_points, pos, layout, queries, query_layout, k), total)


def _search(
    kernel: Any, pos: Tensor, layout: Layout, queries: Tensor, query_layout: Layout, limit: int, *more: float
) -> tuple[Tensor, Tensor]:
    found, counts = pos.new_empty(len(queries), limit, dtype=torch.int32), layout.ptr.new_empty(len(queries))
    arguments = *_columns(pos), layout.ptr, *_columns(queries), query_layout.batch(), limit, found, counts, *more
    _launch(kernel, triton.cdiv(len(queries), TILES["QUERIES"]), *arguments, **TILES)
    return found, counts


def _edges(found: Tensor, counts: Tensor, total: int) -> Tensor:
    target = torch.repeat_interleave(counts, output_size=total)
    place = torch.arange(total, device=found.device) - (counts.cumsum(0) - counts)[target]
    return torch.stack([found[target, place].long(), target])


def _columns(pos: Tensor) -> tuple[Tensor, int]:
    return pos.T.contiguous(), len(pos)


def _launch(kernel: Any, programs: int, *arguments: Any, **options: int) -> None:
    xyz = arguments[0]
    if not xyz.is_cuda and not triton.knobs.runtime.interpret:
        raise InputError(f"the Triton backend needs tensors on a GPU, and these are on {xyz.device}")
    with torch.cuda.device(xyz.device) if xyz.is_cuda else contextlib.nullcontext():  # Triton takes the current one.
        kernel[(programs,)](*arguments, **options, **EXACT)
