"""Sampling and neighbour search, with the checks that all backends share."""

import torch
from torch import Tensor

from pgdet.errors import require_count, require_positive
from pgdet.ops.backends import backend_for
from pgdet.ops.layout import layout_of, layout_pair
from pgdet.ops.ragged import require_positions


@torch.compiler.disable
def fps(pos: Tensor, count: int, batch: Tensor | None = None) -> Tensor:
    """Farthest point sampling: ``count`` rows of ``pos`` (N, 3) for each scene, in the order picked.

    The first pick is the scene's first point, and ties go to the lowest row. No row is picked twice, so a
    scene with fewer than ``count`` points gives each of them once.
    """
    require_count("fps", 0, count=count)
    (pos,) = _float32(pos)
    layout = layout_of(pos, batch)
    if count == 0 or len(pos) == 0:
        return layout.ptr.new_empty(0)
    return backend_for("fps", pos)(pos, layout, layout.at_most(count))


@torch.compiler.disable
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
    layout, center_layout = layout_pair(pos, centers, batch, center_batch)
    if len(pos) == 0 or len(centers) == 0:
        return layout.ptr.new_empty(2, 0)
    return backend_for("ball_query", pos)(pos, layout, centers, center_layout, radius, min(limit, len(pos)))


@torch.compiler.disable
def knn(pos: Tensor, queries: Tensor, k: int, batch: Tensor | None = None, query_batch: Tensor | None = None) -> Tensor:
    """For each query, the ``k`` nearest points of its scene, or all of them if there are fewer.

    Returns a (2, E) edge index from rows of ``pos`` to rows of ``queries``, sorted by query, then by
    distance, then by point.
    """
    require_count("knn", k=k)
    pos, queries = _float32(pos, queries)
    layout, query_layout = layout_pair(pos, queries, batch, query_batch)
    if len(pos) == 0 or len(queries) == 0:
        return layout.ptr.new_empty(2, 0)
    return backend_for("knn", pos)(pos, layout, queries, query_layout, min(k, len(pos)))


def _float32(*clouds: Tensor) -> list[Tensor]:
    """Distances are float32. Float64 clouds far from the origin are moved near it first."""
    for cloud in clouds:
        require_positions(cloud)
    if clouds[0].dtype == torch.float64 and len(clouds[0]):
        origin = (clouds[0].detach().median(0).values / 256).round() * 256
        clouds = tuple(cloud - origin for cloud in clouds)
    return [cloud.detach().float().contiguous() for cloud in clouds]
