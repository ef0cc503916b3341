"""Bare arrays: NumPy's files, and mmdetection3d's."""

from pathlib import Path

import numpy as np

from pgdet.errors import InputError
from pgdet.io.clouds.cloud import Cloud, require_within_limit
from pgdet.io.files import load_array

_BIN_ROW = np.dtype(("<f4", 6))


def from_rows(array: np.ndarray) -> Cloud:
    """Rows of x, y, z and perhaps red, green, blue. Other columns are ignored."""
    if array.ndim != 2 or array.shape[1] < 3 or array.dtype.kind not in "fiu":
        raise InputError(f"points must be numbers of shape (N, 3) or (N, 6), not {array.dtype} of shape {array.shape}")
    require_within_limit(len(array))
    return Cloud(np.array(array[:, :3], np.float64, order="C"), array[:, 3:6] if array.shape[1] >= 6 else None)


def read_numpy(path: Path) -> Cloud:
    return from_rows(load_array(path, "points", "pc", "xyz"))


def read_bin(path: Path) -> Cloud:
    return from_rows(bin_rows(path))


def bin_rows(path: Path) -> np.ndarray:
    """The file has no header, so only its size and its colours can show that it has another layout."""
    count, rest = divmod(path.stat().st_size, _BIN_ROW.itemsize)
    require_within_limit(count)
    rows: np.ndarray = np.fromfile(path, _BIN_ROW)
    color = rows[:: count // 1000 + 1, 3:]
    if rest or (color < 0).any() or (color > 255).any() or ((color > 1.001).any() and (color % 1 > 0).any()):
        raise InputError("cut short, or not mmdetection3d's rows of x, y, z, red, green, blue in float32")
    return rows
