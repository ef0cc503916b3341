"""Scans from files and arrays."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch_geometric.data import Data

from pgdet.errors import InputError
from pgdet.io.clouds import READERS
from pgdet.io.clouds.arrays import from_rows
from pgdet.io.clouds.cloud import Cloud
from pgdet.io.files import reading


def read_scan(path: str | Path) -> Data:
    """A file's points as stored: ``pos`` (N, 3) in float64 and, if it has any, ``color`` (N, 3) in [0, 1].

    Of a mesh these are the vertices, and ``face`` (3, F) has its triangles.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    with reading(path, f"a scan in the format {suffix[1:].upper()}"):
        if suffix not in READERS:
            raise InputError(f"a scan's name must end in one of {' '.join(READERS)}")
        return _scan(READERS[suffix](path))


def scan_from_array(points: Tensor | ArrayLike) -> Data:
    """As :func:`read_scan`, for rows of x, y, z and perhaps red, green, blue. Other columns are ignored."""
    try:
        array = points.detach().cpu().double().numpy() if isinstance(points, Tensor) else np.asarray(points)
    except ValueError as error:
        raise InputError("points must be a table of numbers, with rows of one length") from error
    return _scan(from_rows(array))


def _scan(cloud: Cloud) -> Data:
    pos, color, faces = cloud
    scan = Data(pos=torch.from_numpy(np.require(pos, np.float64, ["C", "W", "E"])))
    if color is not None and len(color):
        levels = np.array(color, np.float32, order="C")
        if not np.isfinite(levels.sum()):
            np.nan_to_num(levels, copy=False)
        top = levels.max()
        if levels.min() >= 0 and top > 0:  # Negative numbers are normals, and a scanner with no camera leaves zeros.
            levels /= 65535 if top > 255 else 255 if top > 1.001 or color.dtype.kind != "f" else 1
            scan.color = torch.from_numpy(levels)
    if faces is not None and len(faces):
        if faces.min() < 0 or faces.max() >= len(pos):
            raise InputError(f"its faces refer to other than its {len(pos):,} vertices")
        scan.face = torch.from_numpy(faces.astype(np.int64)).T
    return scan
