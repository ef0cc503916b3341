"""A scan as a few thousand bits of surface. They depend on neither its unit nor its density, and omit strays."""

import dataclasses

import numpy as np

from pgdet.survey.grid import group_by_cell

_EVEN_UP_TO = 50_000  # A scan of more points may have most of them in one spot, so more are looked at.
_PROBE, _SAMPLE, _DENSE_SAMPLE, _LARGEST_SAMPLE = 1000, 16_000, 150_000, 4_000_000
_ACROSS_THICKNESS = 10  # patches across a scan's thinnest direction, which is about a room's height
_POINTS_PER_COLUMN = 24
_LEAST_POINTS = 4
_FLATNESS = 0.06  # the most variance across a flat patch, as a share of that along it


@dataclasses.dataclass(frozen=True)
class Patches:
    pos: np.ndarray  # (M, 3), where M may be 0
    normals: np.ndarray  # (M, 3), of either sign
    areas: np.ndarray  # (M,)
    flat: np.ndarray  # (M,)
    size: float  # the side of the cube that each was cut from

    @classmethod
    def of(cls, pos: np.ndarray, axes: np.ndarray | None = None) -> "Patches":
        """Of the points as they are, or as :meth:`seen_along` the axes."""
        rng = np.random.default_rng(0)

        def draw(count: float) -> np.ndarray:
            drawn = _draw(pos, int(count), rng).astype(np.float64, copy=False)
            return drawn if axes is None else np.einsum("ni,ij->nj", drawn, axes)

        dense = len(pos) > _EVEN_UP_TO
        probe = _draw(_spread_out(draw(_DENSE_SAMPLE)), _PROBE, rng) if dense else draw(_PROBE)
        middle, distances = _about_middle(probe)
        reach = 3 * np.sort(distances)[len(probe) * 95 // 100]
        probe = probe[distances <= reach] - middle
        along_axes = np.sort(probe @ np.linalg.eigh(np.cov(probe.T, ddof=0))[1], axis=0)
        thickness, width, length = along_axes[-len(probe) // 50] - along_axes[len(probe) // 50]
        if not width * length > 0:
            return cls(np.empty((0, 3)), np.empty((0, 3)), np.empty(0), np.empty(0, bool), 1.0)

        size = max(thickness / _ACROSS_THICKNESS, length * 1e-4)
        wanted = np.clip(_POINTS_PER_COLUMN * length * width / size**2, _SAMPLE, _LARGEST_SAMPLE)
        size = max(size, np.sqrt(_POINTS_PER_COLUMN * length * width / min(wanted, len(pos))))
        sample = draw(max(wanted, _DENSE_SAMPLE * dense)) - middle
        near = np.einsum("ij,ij->i", sample, sample) <= reach**2
        centers, normals, areas, flat = _fit_planes(sample.compress(near, axis=0) / size)
        return cls(centers * size + middle, normals, areas, flat, float(size))

    def __len__(self) -> int:
        return len(self.pos)

    def seen_along(self, axes: np.ndarray) -> "Patches":
        """In the frame whose x, y and z are the columns of this rotation."""
        return dataclasses.replace(self, pos=self.pos @ axes, normals=self.normals @ axes)

    def span(self, axis: int) -> np.ndarray:
        """The least and greatest coordinate, leaving aside a hundredth of the area at each end."""
        order = self.pos[:, axis].argsort()
        below = self.areas[order].cumsum()
        return self.pos[order[np.searchsorted(below, below[-1] * np.array([0.01, 0.99]))], axis]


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


def _fit_planes(pos: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The centre, normal, area and flatness of the points in each unit cube that has enough of them."""
    order, starts, counts = group_by_cell(pos, 1.0)
    x, y, z = pos.take(order, axis=0).T
    sums = np.array([np.add.reduceat(each, starts) for each in (x, y, z, x * x, y * y, z * z, x * y, x * z, y * z)])
    x, y, z, *squares = (sums / counts)[:, counts >= _LEAST_POINTS]
    xx, yy, zz, xy, xz, yz = np.array(squares) - [x * x, y * y, z * z, x * y, x * z, y * z]

    # The covariance's adjugate has its eigenvectors, and the largest eigenvalue for the normal. This is many times
    # faster than `eigh`.
    a, b, c, d, e, f = (
        *(yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy),
        *(xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz),
    )
    spread = a + b + c
    surface = spread > 1e-9
    adjugate = np.array([[a, d, e], [d, b, f], [e, f, c]]).T[surface]
    largest = np.array([a, b, c])[:, surface].argmax(0)
    normals = np.einsum("mij,mj->mi", adjugate, adjugate[np.arange(len(largest)), largest])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    flat = (xx * a + xy * d + xz * e) * (xx + yy + zz) < _FLATNESS * spread**2 * 2
    return np.column_stack([x, y, z])[surface], normals, 12 * np.sqrt(spread[surface]), flat[surface]
