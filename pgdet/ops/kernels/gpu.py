"""Triton's twins of the three searches. They are brute force, which suits a GPU at the size of a room.

Positions are (3, N), so that a block of points loads whole cache lines. Whatever they hold, NaN included, no kernel
reads or gives a row outside its scene. They must be launched without fused multiply-adds, to round as the others do.
"""

# mypy: disable-error-code="no-untyped-def, assignment"
# Triton gives annotations a meaning of its own.

import triton
import triton.language as tl

_LAST_ROW = tl.constexpr(2**31 - 1)  # `row ^ _LAST_ROW` reverses the order of rows.


@triton.jit
def _load(xyz, count, rows, real):
    x = tl.load(xyz + rows, real, 0.0)
    return x, tl.load(xyz + count + rows, real, 0.0), tl.load(xyz + count + count + rows, real, 0.0)


@triton.jit
def _squared(dx, dy, dz):
    return dx * dx + dy * dy + dz * dz


@triton.jit
def _key(distance, tie_breaker):
    """One integer that sorts by both, since floats above zero sort as their bits do."""
    return (distance.to(tl.int32, bitcast=True).to(tl.int64) << 32) | tie_breaker.to(tl.int64)


@triton.jit
def _lowered(nearest, distance, taken):
    return tl.where(taken, -1.0, tl.where(distance < nearest, distance, nearest))


@triton.jit(do_not_specialize=["count"])
def farthest_points(xyz, count, ptr, pick_ptr, nearest, picks, BLOCK: tl.constexpr):
    """One program for each scene. Its first BLOCK points stay in registers, and the others stream through the cache.

    ``nearest`` (N,) starts out infinite. Points that are taken, and padding, have the distance -1.
    """
    scene = tl.program_id(0)
    start, stop = tl.load(ptr + scene).to(tl.int32), tl.load(ptr + scene + 1).to(tl.int32)
    slot, last_slot = tl.load(pick_ptr + scene), tl.load(pick_ptr + scene + 1)
    head = start + tl.arange(0, BLOCK)
    x, y, z = _load(xyz, count, head, head < stop)
    head_nearest = tl.where(head < stop, float("inf"), -1.0)
    pick = start
    while slot < last_slot:
        tl.store(picks + slot, pick)
        pick_x, pick_y, pick_z = _load(xyz, count, pick, pick < stop)
        head_nearest = _lowered(head_nearest, _squared(x - pick_x, y - pick_y, z - pick_z), head == pick)
        best = tl.full([BLOCK], -(2**63), tl.int64)
        first = start + BLOCK
        while first < stop:
            rows = first + tl.arange(0, BLOCK)
            tail_x, tail_y, tail_z = _load(xyz, count, rows, rows < stop)
            distance = _squared(tail_x - pick_x, tail_y - pick_y, tail_z - pick_z)
            lowered = _lowered(tl.load(nearest + rows, rows < stop, -1.0), distance, rows == pick)
            tl.store(nearest + rows, lowered, rows < stop)
            best = tl.maximum(best, _key(lowered, rows ^ _LAST_ROW))
            first += BLOCK
        top = tl.max(_key(head_nearest, head ^ _LAST_ROW))
        if start + BLOCK < stop:
            top = tl.maximum(top, tl.max(best))
            tl.debug_barrier()  # The next round reads what this one stored.
        pick = (top & _LAST_ROW).to(tl.int32) ^ _LAST_ROW
        slot += 1


@triton.jit
def _queries(xyz, count, batch, ptr, QUERIES: tl.constexpr):
    """This program's queries, which may be of several scenes, and the range of points that each searches."""
    rows = tl.program_id(0) * QUERIES + tl.arange(0, QUERIES)
    x, y, z = _load(xyz, count, rows, rows < count)
    scene = tl.load(batch + rows, rows < count, 0)
    start = tl.load(ptr + scene, rows < count, _LAST_ROW).to(tl.int32)
    stop = tl.load(ptr + scene + 1, rows < count, 0).to(tl.int32)
    return rows.to(tl.int64), x[:, None], y[:, None], z[:, None], start, stop


@triton.jit
def _tile(xyz, count, first, x, y, z, start, stop, POINTS: tl.constexpr):
    """The next points' rows, their squared distances to each query, and whether they are of its scene."""
    rows = first + tl.arange(0, POINTS)[None, :]
    point_x, point_y, point_z = _load(xyz, count, rows, rows < count)
    return rows, _squared(point_x - x, point_y - y, point_z - z), (rows >= start[:, None]) & (rows < stop[:, None])


@triton.jit(do_not_specialize=["count", "center_count", "limit"])
def balls(
    xyz, count, ptr, center_xyz, center_count, center_batch, limit, found, counts, reach,
    QUERIES: tl.constexpr, POINTS: tl.constexpr,
):  # fmt: skip
    """Fill each row of ``found`` (centres, limit) with the first points whose squared distance is below ``reach``."""
    centers, x, y, z, start, stop = _queries(center_xyz, center_count, center_batch, ptr, QUERIES)
    filled = tl.zeros([QUERIES], tl.int32)
    first, end = tl.min(start), tl.max(stop)
    while first < end:
        rows, distance, own = _tile(xyz, count, first, x, y, z, start, stop, POINTS)
        hit = (own & (distance < reach)).to(tl.int32)
        place = filled[:, None] + tl.cumsum(hit, 1) - 1
        tl.store(found + centers[:, None] * limit + place, rows + 0 * place, (hit > 0) & (place < limit))
        filled += tl.sum(hit, 1)
        end = tl.max(tl.where(filled < limit, stop, 0))  # Once all balls are full, the rest is skipped.
        first += POINTS
    tl.store(counts + centers, tl.minimum(filled, limit), centers < center_count)


@triton.jit(do_not_specialize=["count", "query_count", "k"])
def nearest_points(
    xyz, count, ptr, query_xyz, query_count, query_batch, k, found, counts, QUERIES: tl.constexpr, POINTS: tl.constexpr
):
    """Fill each row of ``found`` (queries, k), with one pass for each rank. The models ask for one or three."""
    queries, x, y, z, start, stop = _queries(query_xyz, query_count, query_batch, ptr, QUERIES)
    begin, end = tl.min(start), tl.max(stop)
    before = tl.full([QUERIES], -(2**63), tl.int64)
    rank = 0
    while rank < k:
        best = tl.full([QUERIES, POINTS], 2**63 - 1, tl.int64)
        first = begin
        while first < end:
            rows, distance, own = _tile(xyz, count, first, x, y, z, start, stop, POINTS)
            key = _key(distance, rows)
            best = tl.where(own & (key > before[:, None]), tl.minimum(best, key), best)
            first += POINTS
        before = tl.min(best, 1)
        tl.store(found + queries * k + rank, (before & _LAST_ROW).to(tl.int32), queries < query_count)
        rank += 1
    tl.store(counts + queries, tl.minimum(stop - start, k), queries < query_count)
