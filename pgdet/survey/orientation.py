"""The directions of a scan's floors and walls."""

import math

import numpy as np

from pgdet.survey.patches import Patches

# The upright frame's x, y and z as columns, in the scan's axes. All are rotations.
UPRIGHT_AXES = {
    "z": np.eye(3),
    "-z": np.array([(1.0, 0, 0), (0, -1, 0), (0, 0, -1)]),
    "y": np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)]),
    "-y": np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)]),
    "x": np.array([(0.0, 0, 1), (0, 1, 0), (-1, 0, 0)]),
    "-x": np.array([(0.0, 0, -1), (0, 1, 0), (1, 0, 0)]),
}
_MAX_TILT = math.radians(25)
UNNOTICED_TURN = math.radians(2)  # Hand-held scans warp by about as much.
_LEAST_LEVEL_SHARE = 0.01
_TRIALS = np.array([(math.cos(step * math.tau / 18), math.sin(step * math.tau / 18)) for step in range(18)])


def vertical_near(patches: Patches, guess: np.ndarray) -> np.ndarray | None:
    """The direction that level surfaces face and that walls contain. None where there are next to no such surfaces."""
    normals, areas, vertical = patches.normals.compress(patches.flat, axis=0), patches.areas[patches.flat], guess
    for tolerance in _MAX_TILT, _MAX_TILT / 2, _MAX_TILT / 4:
        facing = np.abs(normals @ vertical)
        level, wall = areas * (facing > math.cos(tolerance)), areas * (facing < math.sin(tolerance))
        if not level.sum() > _LEAST_LEVEL_SHARE * patches.areas.sum():
            return None
        vertical = np.linalg.eigh(normals.T * (level - wall) @ normals)[1][:, -1]
    return vertical * np.sign(vertical @ guess) if abs(vertical @ guess) > math.cos(_MAX_TILT) else None


def tipping(vertical: np.ndarray) -> np.ndarray:
    """The least rotation that takes +z to ``vertical``."""
    x, y, z = vertical
    cross = np.array([(0, 0, x), (0, 0, y), (-x, -y, 0)])
    return np.eye(3) + cross + cross @ cross / (1 + z)


def yawing(yaw: float) -> np.ndarray:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)])


def wall_yaw(patches: Patches) -> float:
    """The angle from the axes to the walls of upright patches, within 45 degrees. It is 0 if too small to matter."""
    walls = patches.flat & (np.abs(patches.normals[:, 2]) < 0.2)
    if not walls.any():
        return 0.0
    # Four times the angle is the same for all four walls.
    x, y = patches.normals.compress(walls, axis=0).T[:2]
    cos, sin = (x * x - y * y) / (x * x + y * y), 2 * x * y / (x * x + y * y)
    votes, areas = np.array([cos * cos - sin * sin, 2 * cos * sin]), patches.areas[walls]
    best = _TRIALS[((_TRIALS @ votes > 0.9) @ areas).argmax()]
    for _ in range(2):
        best = votes @ (areas * (best @ votes > 0.8 * math.hypot(*best)))
    yaw = math.radians(round(math.degrees(math.atan2(best[1], best[0])) / 4, 1))  # A file's rounding changes nothing.
    return yaw if abs(yaw) > UNNOTICED_TURN else 0.0
