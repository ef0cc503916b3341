"""What all forms of SUN RGB-D share."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch_geometric.data import Data

from pgdet.datasets.scenes import Scenes, labelled_scene
from pgdet.errors import InputError
from pgdet.io.benchmark_classes import SUNRGBD
from pgdet.io.files import reading

_LABELS = {name.replace(" ", "_"): label for label, name in enumerate(SUNRGBD.names)}


class SunRGBD(Scenes):
    classes, yawed = SUNRGBD, True


class ToolboxBox(NamedTuple):
    """As the data set's own toolbox has it."""

    classname: str
    centroid: Sequence[float]
    coeffs: Sequence[float]  # half the width, length and height, of any sign
    orientation: Sequence[float]


def sunrgbd_scene(name: str, points: np.ndarray, objects: Iterable[ToolboxBox]) -> Data:
    """Objects of other than the ten classes, or with no orientation, get no box."""
    kept = [each for each in objects if each.classname in _LABELS and np.size(each.orientation) >= 2]
    boxes = [
        [*centroid, *(2 * abs(coeffs[side]) for side in (1, 0, 2)), math.atan2(orientation[1], orientation[0])]
        for _, centroid, coeffs, orientation in kept
    ]
    labels = np.array([_LABELS[each.classname] for each in kept])
    return labelled_scene(name, points[:, :3], points[:, 3:], np.reshape(boxes, (len(kept), 7)), labels)


def label_version(places: dict[str, Path | None], wanted: str | None, folder: Path) -> tuple[str, Path]:
    """The one version that is wanted or there. The two give other scores, so neither is a default."""
    there = {version: path for version, path in places.items() if path is not None and path.exists()}
    if wanted is None and len(there) > 1:
        raise InputError(f"{folder}: has both label versions. Give --labels v1 (VoteNet, GCE) or --labels v2 (RBGNet)")
    if not there or (wanted and wanted not in there):
        raise InputError(f"{folder}: has no {wanted or 'v1 or v2'} labels")
    version = wanted or next(iter(there))
    return version, there[version]


def read_mat(path: Path, *names: str) -> list[Any]:
    import scipy.io

    with reading(path, f"a MATLAB file with {' and '.join(names)}"):
        content = scipy.io.loadmat(path, variable_names=names, simplify_cells=True)
        return [content[name] for name in names]
