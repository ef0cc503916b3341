"""PCL's PCD files, through pypcd4."""

import itertools
from pathlib import Path

import numpy as np

from pgdet.io.clouds.cloud import Cloud, require_all_there, require_within_limit

_MAX_HEADER_LINES = 100


def read_pcd(path: Path) -> Cloud:
    from pypcd4 import MetaData, PointCloud

    with path.open("rb") as file:
        head = itertools.takewhile(lambda line: not line.startswith(b"DATA"), itertools.islice(file, _MAX_HEADER_LINES))
        require_within_limit(MetaData.parse_header([line.decode(errors="replace").strip() for line in head]).points)
    stored = PointCloud.from_path(path)
    rows = np.atleast_1d(stored.pc_data)
    require_all_there(len(rows), stored.metadata.points)
    columns = {name.lower(): rows[name] for name in rows.dtype.names or ()}
    packed = columns.get("rgb", columns.get("rgba"))
    if packed is not None and packed.itemsize == 4:
        channels = packed.copy().view(np.uint8).reshape(-1, 4)  # the bytes of one number, whatever its type
        columns |= dict(zip("bgr", channels.T[:3], strict=True))
    return Cloud.from_columns(columns)
