"""From a scan's own axes and unit to the models': metres, +z up."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch_geometric.data import Data

from pgdet.errors import InputError, require_choice
from pgdet.io import read_scan, scan_from_array

Scan: TypeAlias = str | os.PathLike[str] | Tensor | ArrayLike | Data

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
MIN_EXTENT, MAX_WIDTH, MAX_HEIGHT = 0.2, 30.0, 8.0  # metres
MIN_POINTS = 256

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Room:
    """A scan as the models take it."""

    scene: Data  # its finite points, upright, in metres, and less `origin`
    origin: Tensor  # (3,)
    to_scan: Tensor  # (4, 4) from upright metres to the scan's frame
    up: str
    unit: str
    stored: Tensor  # (N, 3) all its points as given


@contextlib.contextmanager
def upright(scan: Scan, up: str | None, unit: str | None) -> Iterator[Room]:
    """Read and check a scan. Errors in the block name its file."""
    up, unit = (up or "z").lower().lstrip("+"), (unit or "m").lower()
    to_scan = torch.from_numpy(_to_scan_matrix(up, unit))
    if isinstance(scan, Data):
        scan = torch.cat([scan.pos, scan.get("color", scan.pos[:, :0])], dim=1)
    given = read_scan(Path(scan)) if isinstance(scan, str | os.PathLike) else scan_from_array(scan)
    try:
        stored, scene = given.pos, _finite_part(given)
        _require_precision(_some(scene.pos), METRES_PER_UNIT[unit])
        if (up, unit) != ("z", "m"):
            scene.pos = scene.pos @ to_scan[:3, :3].inverse().T
        origin = torch.from_numpy(_room_origin(_some(scene.pos)))
        if origin.any():
            scene.pos = scene.pos - origin
        yield Room(scene, origin, to_scan, up, unit, stored)
    except InputError as error:
        if isinstance(scan, str | os.PathLike):
            raise InputError(f"{scan}: {error}") from error
        raise


def _finite_part(scan: Data) -> Data:
    count = len(scan.pos)
    if not scan.pos.sum().isfinite():
        scan = scan.subgraph(scan.pos.isfinite().all(1))
    if len(scan.pos) < MIN_POINTS:
        raise InputError(f"the scan has only {len(scan.pos)} usable points, and a model needs at least {MIN_POINTS}")
    if len(scan.pos) < count:
        _log.warning("left out %d points that are NaN or infinite", count - len(scan.pos))
    return scan


def _some(pos: Tensor) -> np.ndarray:
    return pos.numpy()[:: len(pos) // 1000 + 1]


def _require_precision(pos: np.ndarray, metres_per_unit: float) -> None:
    single = pos.astype(np.float32)
    step = (np.spacing(np.abs(single).min(0)) * (single == pos).all(0)).max() * metres_per_unit
    if step > 0.02:
        raise InputError(
            f"the scan is stored in float32 so far from the origin that its points lie on a grid of {step:.2g} m. "
            "Export it again in double precision, or nearer the origin"
        )


def _to_scan_matrix(up: str, unit: str) -> np.ndarray:
    """The 4 x 4 matrix from upright metres to the scan's frame."""
    require_choice("up", up, tuple(UPRIGHT_AXES))
    require_choice("unit", unit, tuple(METRES_PER_UNIT))
    matrix = np.eye(4)
    matrix[:3, :3] = np.array(UPRIGHT_AXES[up]) / METRES_PER_UNIT[unit]
    return matrix


def _room_origin(pos: np.ndarray) -> np.ndarray:
    """A point near upright ``pos``, about which float32 is exact enough. Refuses what cannot be a room."""
    low, middle, high = np.quantile(pos, [0.02, 0.5, 0.98], axis=0)
    length, width, height = high - low
    if max(length, width) > MAX_WIDTH or height > MAX_HEIGHT:
        raise InputError(
            f"the scan is {length:.0f} x {width:.0f} m and {height:.0f} m high, past the limit of {MAX_WIDTH:.0f} m "
            f"across and {MAX_HEIGHT:.0f} m high. Check --unit and --up, or cut it into rooms"
        )
    if max(length, width, height) < MIN_EXTENT:
        raise InputError(f"the scan is only {max(length, width, height):.2g} m across. Check --unit")
    return (middle / 32).round() * 32
