"""Point clouds from PLY and NumPy files."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch_geometric.data import Data

from pgdet.errors import InputError
from pgdet.io.files import read_array, reading
from pgdet.io.ply import read_ply


def read_scan(path: str | Path) -> Data:
    """A file's points as stored: ``pos`` (N, 3) in float64 and, if it has any, ``color`` (N, 3) in [0, 1].

    Of a mesh, the vertices are taken.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    array = read_array(path, "points", "pc", "xyz") if suffix in (".npy", ".npz") else None
    with reading(path, "a PLY file"):
        if array is not None:
            return scan_from_array(array)
        if suffix == ".ply":
            return _scan(*read_ply(path))
        raise InputError("a scan must be a .ply, .npy or .npz file")


def scan_from_array(points: Tensor | ArrayLike) -> Data:
    """As :func:`read_scan`, for rows of x, y, z and perhaps red, green, blue. Other columns are ignored."""
    try:
        array = points.detach().cpu().double().numpy() if isinstance(points, Tensor) else np.asarray(points)
    except ValueError as error:
        raise InputError("points must be a table of numbers, with rows of one length") from error
    if array.ndim != 2 or array.shape[1] < 3 or array.dtype.kind not in "fiu":
        raise InputError(f"points must be numbers of shape (N, 3) or (N, 6), not {array.dtype} of shape {array.shape}")
    return _scan(array[:, :3], array[:, 3:6] if array.shape[1] >= 6 else None)


def _scan(pos: np.ndarray, color: np.ndarray | None) -> Data:
    scan = Data(pos=torch.from_numpy(np.array(pos, np.float64, order="C")))
    if color is not None and len(color):
        levels = np.nan_to_num(np.array(color, np.float32, order="C"), copy=False)
        if levels.min() >= 0:  # Columns with negative numbers are normals.
            top = levels.max()
            white = 65535 if top > 255 else 255 if top > 1 or color.dtype.kind != "f" else 1
            scan.color = torch.from_numpy(levels / white)
    return scan
