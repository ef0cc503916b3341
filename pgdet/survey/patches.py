"""A scan as a few thousand bits of surface. They depend on neither its unit nor its density, and omit strays."""

import dataclasses
import functools
import math

import numpy as np

from pgdet.ops.kernels.jit import kernel
from pgdet.survey.grid import group_by_cell

_EVEN_UP_TO = 50_000  # A scan of more points may have most of them in one spot, so more are looked at.
_PROBE, _SAMPLE, _DENSE_SAMPLE, _LARGEST_SAMPLE = 1000, 16_000, 150_000, 4_000_000
_ACROSS_THICKNESS = 10  # patches across a scan's thinnest direction, which is about a room's height
_POINTS_PER_COLUMN = 24
_LEAST_POINTS = 4
_GAP, _STRAY_SHARE = 3, 0.05  # patches that part an island from the rest, and the most that such things make up
_FLATNESS = 0.06  # the most variance across a flat patch, as a share of that along it


@dataclasses.dataclass(frozen=True)
class Patches:
    pos: np.ndarray  # (M, 3), where M may be 0
    normals: np.ndarray  # (M, 3), of either sign
    areas: np.ndarray  # (M,)
    flat: np.ndarray  # (M,)
    counts: np.ndarray  # (M,) of points
    size: float  # the side of the cube that each was cut from

    @classmethod
    def of(cls, pos: np.ndarray, axes: np.ndarray | None = None, seed: int = 0) -> "Patches":
        """Of the points as they are, or as :meth:`seen_along` the axes."""
        rng = np.random.default_rng(seed)

        def draw(count: float) -> np.ndarray:
            drawn = _draw(pos, int(count), rng).astype(np.float64, copy=False)
            return drawn if axes is None else np.einsum("ni,ij->nj", drawn, axes)

        dense = len(pos) > _EVEN_UP_TO
        probe = _draw(_spread_out(draw(_DENSE_SAMPLE)), _PROBE, rng) if dense else draw(_PROBE)
        middle, distances = _about_middle(probe)
        reach = 3 * np.sort(distances)[len(probe) * 95 // 100]
        probe = probe[distances <= reach] - middle
        along_axes = np.sort(probe @ np.linalg.eigh(np.cov(probe.T, ddof=0))[1], axis=0)
        thickness, width, length = 1.1 * (along_axes[-len(probe) // 20] - along_axes[len(probe) // 20])
        if not width * length > 0:
            return cls(np.empty((0, 3)), np.empty((0, 3)), np.empty(0), np.empty(0, bool), np.empty(0), 1.0)

        size = max(thickness / _ACROSS_THICKNESS, length * 1e-4)
        wanted = np.clip(_POINTS_PER_COLUMN * length * width / size**2, _SAMPLE, _LARGEST_SAMPLE)
        size = max(size, np.sqrt(_POINTS_PER_COLUMN * length * width / min(wanted, len(pos))))
        sample = draw(max(wanted, _DENSE_SAMPLE * dense)) - middle
        near = np.einsum("ij,ij->i", sample, sample) <= reach**2
        centers, normals, areas, flat, counts = _fit_planes(sample.compress(near, axis=0) / size)
        return cls(centers * size + middle, normals, areas, flat, counts, float(size))._without_islands()

    def __len__(self) -> int:
        return len(self.pos)

    def seen_along(self, axes: np.ndarray) -> "Patches":
        """In the frame whose x, y and z are the columns of this rotation."""
        return Patches(self.pos @ axes, self.normals @ axes, self.areas, self.flat, self.counts, self.size)

    def span(self, axis: int) -> np.ndarray:
        """The least and greatest coordinate, leaving aside a hundredth of the area at each end."""
        order = self.pos[:, axis].argsort()
        below = self._solid_areas[order].cumsum()
        return self.pos[order[np.searchsorted(below, below[-1] * np.array([0.01, 0.99]))], axis]

    def floor_and_top(self) -> np.ndarray:
        """The :meth:`span` of z, but from and to a large level plane where only a little lies beyond one, such as
        reflections or the ground outside."""
        order = self.pos[:, 2].argsort()
        heights, ends = self.pos[order, 2], self.span(2)
        level = np.append(0, (self.areas * (self.flat & (np.abs(self.normals[:, 2]) > 0.9)))[order].cumsum())
        below, above = np.searchsorted(heights, heights + np.array([[-0.4], [0.4]]) * self.size)
        in_plane = level[above] - level[below]
        (planes,) = np.nonzero((in_plane > 0.4 * in_plane.max()) & (in_plane > 0.03 * self.areas.sum()))
        if len(planes):
            if self._are_few(order[: below[planes[0]]]):
                ends[0] = max(ends[0], heights[planes[0]])
            if self._are_few(order[above[planes[-1]] :]):
                ends[1] = min(ends[1], heights[planes[-1]])
        return ends

    def select(self, rows: np.ndarray) -> "Patches":
        """Those where ``rows`` is true."""
        fields = self.pos, self.normals, self.areas, self.flat, self.counts
        pos, normals, areas, flat, counts = (each.compress(rows, axis=0) for each in fields)
        return Patches(pos, normals, areas, flat, counts, self.size)

    @functools.cached_property
    def _solid_areas(self) -> np.ndarray:
        """Rough and sparse patches, as reflections give, count for little."""
        return self.areas * np.where(self.flat & (self.counts > 5), 1, 0.1)

    def _are_few(self, rows: np.ndarray) -> bool:
        """By area too, since the far parts of a room have few points."""
        by_count, by_area = (each[rows].sum() / each.sum() for each in (self.counts, self._solid_areas))
        return by_count < _STRAY_SHARE and by_area < 4 * _STRAY_SHARE

    def _without_islands(self) -> "Patches":
        kept = np.ones(len(self), bool)
        for column in self.pos.T:
            order = column.argsort()
            gaps = np.flatnonzero(np.diff(column[order]) > _GAP * self.size) + 1
            for gap in {*gaps[:8], *gaps[-8:]}:
                for side in order[:gap], order[gap:]:
                    kept[side] &= not self._are_few(side)
        return self if kept.all() else self.select(kept)


def _draw(pos: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    rows = rng.choice(len(pos), min(count, len(pos)), replace=False, shuffle=False)
    return pos.take(rows, axis=0)


def _about_middle(pos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    middle = np.sort(pos, axis=0)[len(pos) // 2]
    return middle, np.linalg.norm(pos - middle, axis=1)


def _spread_out(pos: np.ndarray) -> np.ndarray:
    """One point of each cell that has several, so that neither the scanner's surroundings nor strays prevail."""
    _, distances = _about_middle(pos[:: len(pos) // 1000])
    order, starts, counts = group_by_cell(pos, np.quantile(distances, 0.9) / 20 or 1)
    rows = order[starts[counts > 1]]
    return pos[rows] if len(rows) > 100 else pos


def _fit_planes(pos: np.ndarray) -> tuple[np.ndarray, ...]:
    """The centre, normal, area, flatness and count of the points in each unit cube that has enough of them."""
    order, starts, counts = group_by_cell(pos, 1.0)
    planes = np.empty((len(counts), 9))
    planes = planes[: _planes_of_cells(pos, order, starts, counts, planes)]
    return planes[:, :3], planes[:, 3:6].copy(), planes[:, 6].copy(), planes[:, 7] > 0, planes[:, 8].copy()


@kernel
def _planes_of_cells(
    pos: np.ndarray, order: np.ndarray, starts: np.ndarray, counts: np.ndarray, out: np.ndarray
) -> int:
    found = 0
    for cell in range(len(counts)):
        count = counts[cell]
        x = y = z = xx = yy = zz = xy = xz = yz = 0.0
        for place in range(starts[cell], starts[cell] + count * (count >= _LEAST_POINTS)):
            p, q, r = pos[order[place], 0], pos[order[place], 1], pos[order[place], 2]
            x, y, z, xx, yy, zz = x + p, y + q, z + r, xx + p * p, yy + q * q, zz + r * r
            xy, xz, yz = xy + p * q, xz + p * r, yz + q * r
        x, y, z = x / count, y / count, z / count
        xx, yy, zz = xx / count - x * x, yy / count - y * y, zz / count - z * z
        xy, xz, yz = xy / count - x * y, xz / count - x * z, yz / count - y * z

        # The covariance's adjugate has its eigenvectors, and the largest eigenvalue for the normal.
        a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
        d, e, f = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
        spread = a + b + c
        if spread > 1e-9:
            p, q, r = (a, d, e) if a >= max(b, c) else (d, b, f) if b >= c else (e, f, c)
            p, q, r = a * p + d * q + e * r, d * p + b * q + f * r, e * p + f * q + c * r
            length = math.sqrt(p * p + q * q + r * r)
            flatness = _FLATNESS * spread**2 * 2 - (xx * a + xy * d + xz * e) * (xx + yy + zz)
            plane = x, y, z, p / length, q / length, r / length, 12 * math.sqrt(spread), flatness, 1.0 * count
            for column in range(len(plane)):
                out[found, column] = plane[column]
            found += 1
    return found
