"""LAS and LAZ files, through laspy."""

from pathlib import Path

import numpy as np

from pgdet.io.clouds.cloud import Cloud, require_all_there, require_within_limit

_CHUNK = 1_000_000


def read_las(path: Path) -> Cloud:
    import laspy

    with laspy.open(path) as file:
        header, count = file.header, file.header.point_count
        require_within_limit(count)
        if not header.are_points_compressed:
            require_all_there((path.stat().st_size - header.offset_to_point_data) // header.point_format.size, count)
        pos = np.empty((count, 3))
        color = np.empty((count, 3), np.uint16) if "red" in header.point_format.dimension_names else None
        for start in range(0, count, _CHUNK):
            points = file.read_points(_CHUNK)
            pos[start : start + _CHUNK] = np.column_stack([points.x, points.y, points.z])
            if color is not None:
                color[start : start + _CHUNK] = np.column_stack([points.red, points.green, points.blue])
    return Cloud(pos, color)
