"""A PLY file in the scan's own frame. A box's edges are rows of points, since CloudCompare draws no PLY edges."""

from pathlib import Path

import numpy as np

from pgdet.io.colored_ply import write_colored_ply
from pgdet.view.picture import Picture
from pgdet.view.wires import EDGES, at_score, panels

_POINTS_PER_EDGE = 150


def write(picture: Picture, path: Path) -> None:
    pos, color, _ = picture.points(len(picture.pos))
    parts, steps = [(pos, color)], np.linspace(0, 1, _POINTS_PER_EDGE)[:, None, None]
    for wire in (wire for wires in panels(picture).values() for wire in at_score(wires, picture.min_score)):
        start, end = wire.corners[np.array(EDGES).T]
        dots = (start + steps[:: 8 if wire.true and picture.found else 1] * (end - start)).reshape(-1, 3)
        parts.append((dots, np.tile(np.array(wire.color, np.uint8), (len(dots), 1))))
    pos, color = map(np.vstack, zip(*parts, strict=True))
    to_scan = np.eye(4) if picture.to_scan is None else picture.to_scan.numpy()
    write_colored_ply(path, pos @ to_scan[:3, :3].T + to_scan[:3, 3], color)
