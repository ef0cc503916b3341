"""E57 files, through pye57. All their scans are joined, each moved by its pose.

pye57's own ``read_scan`` fails on colours of more than 8 bits, and takes a pose's numbers by place, not by name.
"""

from pathlib import Path
from typing import Any

import numpy as np

from pgdet.errors import InputError
from pgdet.io.clouds.cloud import Cloud, require_all_there, require_within_limit

_CARTESIAN = "cartesianX", "cartesianY", "cartesianZ"
_SPHERICAL = "sphericalRange", "sphericalAzimuth", "sphericalElevation"
_COLOR = "colorRed", "colorGreen", "colorBlue"


def read_e57(path: Path) -> Cloud:
    try:
        import pye57
    except ImportError as error:
        raise InputError("reading E57 needs pye57, which the extra `e57` brings: pip install pye57") from error

    with pye57.E57(str(path)) as file:
        headers = [file.get_header(index) for index in range(file.scan_count)]
        require_within_limit(sum(header.point_count for header in headers))
        scans = [_scan(file, header) for header in headers if header.point_count]
    if not scans:
        raise InputError("the file holds no points")
    colors = [scan.color for scan in scans if scan.color is not None]
    return Cloud(np.vstack([scan.pos for scan in scans]), np.vstack(colors) if len(colors) == len(scans) else None)


def _scan(file: Any, header: Any) -> Cloud:
    from pye57.utils import convert_spherical_to_cartesian
    from scipy.spatial.transform import Rotation

    cartesian = set(_CARTESIAN) <= set(header.point_fields)
    pos = _fields(file, header, _CARTESIAN) if cartesian else _fields(file, header, _SPHERICAL)
    missing = ~pos.any(1)  # Once the pose has moved them, zeros would pass for points.
    if (state := f"{'cartesian' if cartesian else 'spherical'}InvalidState") in header.point_fields:
        missing = _fields(file, header, (state,))[:, 0] != 0
    if not cartesian:
        pos = convert_spherical_to_cartesian(pos)
    if header.node.isDefined("pose/rotation"):
        pos = pos @ Rotation.from_quat([header["pose"]["rotation"][name].value() for name in "xyzw"]).as_matrix().T
    if header.node.isDefined("pose/translation"):
        pos += [header["pose"]["translation"][name].value() for name in "xyz"]
    pos[missing] = np.nan
    return Cloud(pos, _fields(file, header, _COLOR).astype(np.float32) if _COLOR[0] in header.point_fields else None)


def _fields(file: Any, header: Any, names: tuple[str, ...]) -> np.ndarray:
    from pye57 import libe57

    columns, buffers = np.empty((len(names), header.point_count)), libe57.VectorSourceDestBuffer()
    for name, column in zip(names, columns, strict=True):
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, column, len(column), True, True))
    reader = header.points.reader(buffers)
    count = reader.read()
    reader.close()
    require_all_there(count, header.point_count)
    return columns.T
