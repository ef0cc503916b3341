"""Sampling and neighbour search: the checks and the choice of backend."""

import contextlib
import contextvars
import functools
import importlib
import importlib.util
import math
from collections.abc import Iterator
from types import ModuleType

import torch
from torch import Tensor

from pgdet.errors import InputError, require_choice, require_count, require_positive
from pgdet.ops.ragged import group_ptr, require_positions

_BACKENDS = {"numba": "pgdet.ops.numba_backend", "torch_cluster": "pgdet.ops.cluster_backend"}
_chosen_backend: contextvars.ContextVar[str | None] = contextvars.ContextVar("backend", default=None)


def fps(pos: Tensor, count: int, batch: Tensor | None = None) -> Tensor:
    """Farthest point sampling: ``count`` rows of ``pos`` (N, 3) for each scene, in the order picked.

    The first pick is the scene's first point, and ties go to the lowest row. No row is picked twice, so a
    scene with fewer than ``count`` points gives each of them once.
    """
    require_count("fps", 0, count=count)
    (pos,) = _float32(pos)
    (ptr,) = _scene_ptrs((pos, batch))
    pick_ptr = torch.cat([ptr[:1], ptr.diff().clamp(max=count).cumsum(0)])
    if count == 0 or len(pos) == 0:
        return ptr.new_empty(0)
    return _backend(pos).fps(pos, ptr, pick_ptr)


def ball_query(
    pos: Tensor,
    centers: Tensor,
    radius: float,
    limit: int,
    batch: Tensor | None = None,
    center_batch: Tensor | None = None,
) -> Tensor:
    """For each centre, the first ``limit`` points of its scene, by row, that are nearer than ``radius``.

    Returns a (2, E) edge index from rows of ``pos`` to rows of ``centers``, sorted by centre and then point.
    """
    require_positive("ball_query", radius=radius)
    require_count("ball_query", limit=limit)
    pos, centers = _float32(pos, centers)
    ptr, center_ptr = _scene_ptrs((pos, batch), (centers, center_batch))
    if len(pos) == 0 or len(centers) == 0:
        return ptr.new_empty(2, 0)
    return _backend(pos).ball_query(pos, ptr, centers, center_ptr, radius, min(limit, len(pos)))


def knn(pos: Tensor, queries: Tensor, k: int, batch: Tensor | None = None, query_batch: Tensor | None = None) -> Tensor:
    """For each query, the ``k`` nearest points of its scene, or all of them if there are fewer.

    Returns a (2, E) edge index from rows of ``pos`` to rows of ``queries``, sorted by query, then by
    distance, then by point.
    """
    require_count("knn", k=k)
    pos, queries = _float32(pos, queries)
    ptr, query_ptr = _scene_ptrs((pos, batch), (queries, query_batch))
    if len(pos) == 0 or len(queries) == 0:
        return ptr.new_empty(2, 0)
    return _backend(pos).knn(pos, ptr, queries, query_ptr, min(k, len(pos)))


@contextlib.contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Within the block, search with ``"numba"`` or ``"torch_cluster"`` whatever the device."""
    require_choice("backend", name, tuple(_BACKENDS))
    token = _chosen_backend.set(name)
    try:
        yield
    finally:
        _chosen_backend.reset(token)


def _backend(pos: Tensor) -> ModuleType:
    default = "torch_cluster" if pos.is_cuda and _has_torch_cluster() else "numba"
    return importlib.import_module(_BACKENDS[_chosen_backend.get() or default])


@functools.cache
def _has_torch_cluster() -> bool:
    return importlib.util.find_spec("torch_cluster") is not None


def _float32(*clouds: Tensor) -> list[Tensor]:
    """Distances are float32. Float64 clouds far from the origin are moved near it first."""
    for cloud in clouds:
        require_positions(cloud)
    if clouds[0].dtype == torch.float64 and len(clouds[0]):
        origin = (clouds[0].detach().median(0).values / 256).round() * 256
        clouds = tuple(cloud - origin for cloud in clouds)
    converted = [cloud.detach().float().contiguous() for cloud in clouds]
    if not all(math.isfinite(cloud.sum()) for cloud in converted):
        raise InputError("positions must be finite, but hold NaN or infinity")
    return converted


def _scene_ptrs(*clouds: tuple[Tensor, Tensor | None]) -> list[Tensor]:
    """Scene boundaries in each (positions, batch vector) pair, all for the same number of scenes."""
    batches = [batch for _, batch in clouds if batch is not None]
    if not batches:
        return [torch.tensor([0, len(pos)], device=pos.device) for pos, _ in clouds]
    if len(batches) != len(clouds):
        raise InputError("give a batch vector for both sets of points, or for neither")
    for (pos, _), batch in zip(clouds, batches, strict=True):
        if batch.shape != pos.shape[:1] or (len(batch) and (batch[0] < 0 or (batch[1:] < batch[:-1]).any())):
            raise InputError("a batch vector must hold one scene number for each point, rising from 0")
    scenes = max((int(batch[-1]) + 1 for batch in batches if len(batch)), default=0)
    return [group_ptr(batch, scenes) for batch in batches]
