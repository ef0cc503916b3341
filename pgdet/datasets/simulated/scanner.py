"""What a hand-held depth camera, and the fusion of its frames, make of surfaces."""

import math

import numpy as np
from numpy.random import Generator

from pgdet.datasets.simulated import surfaces
from pgdet.datasets.simulated.surfaces import VOXEL, Vector, ripple
from pgdet.ops.kernels.jit import inlined, kernel

# A row of `views`: where the camera is, the middle and the cosine of half of its sweep, the sine of the
# most that it looks up, its range, and its error at a metre, which grows with the square of the distance.
_X, _Y, _Z, _AHEAD_X, _AHEAD_Y, _SWEEP, _UP, _RANGE, _NOISE = range(9)
_STEP, _LIFT = 0.045, 0.06  # metres: along a line of sight, and from a surface to where that line starts


def hand_held(stations: np.ndarray, rng: Generator) -> np.ndarray:
    """Views along a path, on which someone looks all around, or mostly one way."""
    count, thorough = len(stations), rng.random() < 0.7
    ahead = rng.uniform(0, math.tau, count) if thorough else rng.uniform(0, math.tau) + rng.normal(0, 0.9, count)
    sweep = rng.uniform(1.6, 3.6, count) if thorough else rng.uniform(0.8, 2, count)
    up = rng.choice([rng.uniform(-0.05, 0.35), rng.uniform(0.3, 0.6), 0.9], p=[0.42, 0.48, 0.1])
    angles = np.cos(ahead), np.sin(ahead), np.cos(sweep.clip(max=math.pi)), up + rng.normal(0, 0.08, count)
    noise = np.full(count, max(rng.uniform(-0.004, 0.004), 0))
    return np.column_stack([stations, rng.uniform(1.15, 1.7, count), *angles, rng.uniform(2.4, 4, count), noise])


def single_frame(stations: np.ndarray, rng: Generator) -> np.ndarray:
    """One view into the room, from the station that is farthest from its middle."""
    x, y = stations[np.linalg.norm(stations, axis=1).argmax()]
    ahead, sweep = math.atan2(-y, -x) + rng.normal(0, 0.25), rng.uniform(0.5, 0.8)
    angles = math.cos(ahead), math.sin(ahead), math.cos(sweep), rng.uniform(0, 0.35)
    return np.array([[x, y, rng.uniform(1.15, 1.7), *angles, 7, rng.uniform(0.0005, 0.004)]])


def unfused(pos: np.ndarray, view: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of a single frame's points, and where the camera itself puts them: thinning out with distance, in
    steps of a disparity that wavers across the image, askew and leaning."""
    offsets = pos - view[:3]
    depth = (offsets @ [view[_AHEAD_X], view[_AHEAD_Y], -rng.uniform(0, 0.3)]).clip(min=0.3)
    step, waves = rng.uniform(0.001, 0.007), rng.normal(0, 1, (3, 4)) * [[1], [1], [0.4]] * [3, 6, 12, 24]
    waver = np.sin(offsets / depth[:, None] @ waves + rng.uniform(0, math.tau, 4)) @ rng.uniform(0, 1, 4)
    disparity = 1 / depth + rng.uniform(0, 0.003) * waver + rng.normal(0, rng.uniform(0, 0.3) * step, len(pos))
    pos = view[:3] + offsets / (np.round(disparity / step) * step * depth)[:, None]
    pos[:, :2] += pos[:, 1::-1] * rng.normal(0, 0.05, 2) + pos[:, 2:] * rng.normal(0, 0.04, 2)
    rows = np.flatnonzero(rng.random(len(pos)) < (np.median(depth) / depth) ** 2)
    return rows, pos[rows].astype(np.float32)


def bent(pos: np.ndarray, rng: Generator) -> np.ndarray:
    """The plan skewed and gently waved, so that walls are neither square, straight nor plumb."""
    lengths, directions = rng.uniform(2.5, 10, 3), rng.normal(0, 1, (3, 3))
    waves = directions / np.linalg.norm(directions, axis=0) * math.tau / lengths
    heights = rng.normal(0, 0.05, (3, 2)) * lengths[:, None] / math.tau
    shift = np.sin(pos @ waves + rng.uniform(0, math.tau, 3)) @ heights + pos[:, 1::-1] * rng.normal(0, 0.12, 2)
    return np.column_stack([pos[:, :2] + rng.random() * shift, pos[:, 2]]).astype(np.float32)


def scan(
    parts: np.ndarray, weights: np.ndarray, views: np.ndarray, count: int, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Of ``count`` points on the parts, those that are seen in the views, and the part of each.

    ``weights`` says how densely each part is covered.
    """
    shares = (surfaces.face_areas(parts) * weights[:, None]).ravel()
    counts = np.diff((shares.cumsum() * (count / shares.sum()) + rng.random()).astype(np.int64), prepend=0)
    counts = counts.reshape(len(parts), -1)
    draws = 2 * rng.random((counts.sum(), 3), np.float32) - 1
    draws += max(rng.uniform(-0.15, 0.45), 0) * draws * (1 - draws * draws)  # A simplified mesh crowds its edges.
    points = surfaces.sample(parts, counts, draws)

    plan = np.hstack([points[:, :2].T, views[:, :2].T.astype(np.float32)]).copy(order="C")
    corner = plan.min(1) - 0.3
    solid = np.zeros(((plan.max(1) + 0.3 - corner) / VOXEL).astype(int), np.int64)
    surfaces.fill(parts, corner, solid)
    flaws = np.array([rng.uniform(0, 100), rng.uniform(0.35, 1.0), rng.uniform(0, 0.022), rng.uniform(0, 0.012)])
    seen = np.flatnonzero(_observe(points, draws, views, corner, solid, flaws))
    noise = (rng.random((len(seen), 3), np.float32) - 0.5) * rng.uniform(0.003, 0.016)
    return points.take(seen, axis=0)[:, :3] + noise, np.arange(len(parts)).repeat(counts.sum(1))[seen]


@inlined
def _is_clear(x: float, y: float, z: float, dx: float, dy: float, dz: float, steps: int, solid: np.ndarray) -> bool:
    """In voxels. The line stays between a point and a camera, and so within the grid."""
    for _ in range(steps):
        x, y, z = x + dx, y + dy, z + dz
        if solid[np.uint32(x), np.uint32(y)] >> min(max(int(z), 0), 63) & 1:
            return False
    return True


@inlined
def _looks_at(views: np.ndarray, view: int, offset: Vector, distance: float, normal: Vector, waver: float) -> bool:
    dx, dy, dz = offset
    return (
        0.35 < distance < views[view, _RANGE]
        and dx * normal[0] + dy * normal[1] + dz * normal[2] > 0.15 * distance
        and -0.93 * distance < -dz < (views[view, _UP] + waver) * distance
        and -(dx * views[view, _AHEAD_X] + dy * views[view, _AHEAD_Y])
        >= views[view, _SWEEP] * math.sqrt(dx * dx + dy * dy)
    )


@kernel
def _observe(
    points: np.ndarray, draws: np.ndarray, views: np.ndarray, corner: np.ndarray, solid: np.ndarray, flaws: np.ndarray
) -> np.ndarray:
    """Which points some view sees, outside the holes. It moves those as fusion and the camera's noise would."""
    seen, (phase, hole_level, warp, swell), lucky = np.zeros(len(points), np.bool_), flaws, 0
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        nx, ny, nz = normal = points[row, 3], points[row, 4], points[row, 5]
        field = ripple(0.9 * x + phase, 0.9 * y - phase, 1.1 * z)
        if field * ripple(0.3 * y + phase, 0.3 * x, 0.4 * z) > hole_level:
            continue
        start = (x + _LIFT * nx - corner[0]) / VOXEL, (y + _LIFT * ny - corner[1]) / VOXEL, (z + _LIFT * nz) / VOXEL
        for attempt in range(len(views)):
            view = lucky + attempt - len(views) * (lucky + attempt >= len(views))  # The last to see is the likeliest.
            dx, dy, dz = offset = views[view, _X] - x, views[view, _Y] - y, views[view, _Z] - z
            distance = math.sqrt(dx * dx + dy * dy + dz * dz)
            if not _looks_at(views, view, offset, distance, normal, 0.05 * field):
                continue
            step, steps = _STEP / VOXEL / distance, int((distance - 0.25) / _STEP)
            reflected = z < -0.02
            if reflected or _is_clear(*start, dx * step, dy * step, dz * step, steps, solid):
                fine = ripple(4 * y, 4 * z, 4 * x)
                out, along = swell + warp * (field + fine / 2), views[view, _NOISE] * distance * (draws[row, 2] + fine)
                points[row, 0], points[row, 1] = x + out * nx + along * dx, y + out * ny + along * dy
                points[row, 2], seen[row], lucky = z + out * nz + along * dz, True, view
                break
    return seen
