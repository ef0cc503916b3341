"""From a scan's own axes and unit to the detector's: metres, +z up."""

import numpy as np

from pgdet.errors import InputError, require_choice

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
# The upright frame's x, y and z as columns, in the scan's axes. All are rotations.
UPRIGHT_AXES = {
    "z": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "-z": [(1, 0, 0), (0, -1, 0), (0, 0, -1)],
    "y": [(1, 0, 0), (0, 0, 1), (0, -1, 0)],
    "-y": [(1, 0, 0), (0, 0, -1), (0, 1, 0)],
    "x": [(0, 0, 1), (0, 1, 0), (-1, 0, 0)],
    "-x": [(0, 0, -1), (0, 1, 0), (1, 0, 0)],
}
MAX_WIDTH, MAX_HEIGHT = 30.0, 8.0  # metres


def to_scan_matrix(up: str, unit: str) -> np.ndarray:
    """The 4 x 4 matrix from upright metres to the scan's frame."""
    require_choice("up", up, tuple(UPRIGHT_AXES))
    require_choice("unit", unit, tuple(METRES_PER_UNIT))
    matrix = np.eye(4)
    matrix[:3, :3] = np.array(UPRIGHT_AXES[up]) / METRES_PER_UNIT[unit]
    return matrix


def room_origin(pos: np.ndarray) -> np.ndarray:
    """A point near upright ``pos``, about which float32 is exact enough. Refuses what cannot be a room."""
    low, middle, high = np.quantile(pos[:: len(pos) // 1000 + 1], [0.02, 0.5, 0.98], axis=0)
    length, width, height = high - low
    if max(length, width) > MAX_WIDTH or height > MAX_HEIGHT:
        raise InputError(
            f"the scan is {length:.0f} x {width:.0f} m and {height:.0f} m high, past the limit of {MAX_WIDTH:.0f} m "
            f"across and {MAX_HEIGHT:.0f} m high. Check --unit and --up, or cut it into rooms"
        )
    return (middle / 32).round() * 32
