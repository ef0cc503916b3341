"""What all forms of ScanNet share."""

from pathlib import Path
from types import MappingProxyType

import numpy as np
from torch_geometric.data import Data

from pgdet.datasets.scenes import Scenes, class_indices, labelled_scene
from pgdet.errors import InputError
from pgdet.io.benchmark_classes import POINT_CLASSES, POINT_NYU40_IDS, SCAN2CAP_NAMES, SCANNET, SCANNET_NYU40_IDS
from pgdet.io.tables import read_names
from pgdet.models import ObjectClasses

_VALIDATION_SCANS = 312
_POINT_LABELS = np.zeros(41, np.int64)  # by NYU40 id
_POINT_LABELS[list(POINT_NYU40_IDS)] = np.arange(1, len(POINT_CLASSES))


class ScanNet(Scenes):
    classes, yawed = SCANNET, False
    point_classes: ObjectClasses | None = POINT_CLASSES
    aliases = MappingProxyType(dict(zip(SCAN2CAP_NAMES, SCANNET.names, strict=True)))


def scannet_scene(
    name: str, points: np.ndarray, table: np.ndarray, ids: np.ndarray | None, kinds: np.ndarray | None
) -> Data:
    """From aligned ``points`` (N, 6) with colours up to 255, a ``table`` (K, 7) of centre, size and NYU40 id, and each
    point's instance and NYU40 id, if the data has them."""
    labels = class_indices(name, table[:, 6], SCANNET_NYU40_IDS)
    boxes = np.column_stack([table[:, :6], np.zeros(len(table))])
    instance = point_labels = None
    if ids is not None and kinds is not None:
        if not ids.shape == kinds.shape == (len(points),):
            raise InputError(f"scene {name}: its label files must hold one number for each of its points")
        instance = _box_of_each_point(points[:, :3], ids, kinds, table)
        point_labels = _POINT_LABELS.take(kinds.astype(np.int64), mode="clip")
    return labelled_scene(name, points[:, :3], points[:, 3:] / 255, boxes, labels, instance, point_labels)


def aligned(pos: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return np.einsum("nj,ij->ni", pos, matrix[:3, :3]) + matrix[:3, 3]


def split_lists(homes: list[Path], scan_count: int, remedy: str) -> dict[str, Path]:
    """The benchmark's lists from the first home that has any. A few scans may do without them."""
    for home in homes:
        if any(home.glob("scannetv2_*.txt")):
            return {split: home / f"scannetv2_{split}.txt" for split in ("train", "val")}
    if scan_count > _VALIDATION_SCANS:
        raise InputError(
            f"{homes[0]}: nothing says which scans are for training and which for validation. "
            f"Put scannetv2_train.txt and scannetv2_val.txt there, or pass {remedy}"
        )
    return {}


def listed_scans(path: Path) -> list[str]:
    if not (listed := read_names(path)):
        raise InputError(f"{path}: lists no scan")
    return listed


def _box_of_each_point(pos: np.ndarray, ids: np.ndarray, kinds: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Exports do not link instances to boxes, and subsampling can erase an instance, so counting
    them off is unsafe. Each takes the box of its class whose corners are nearest to those of its points."""
    instance = np.full(len(pos), -1)
    box_corners = np.hstack([table[:, :3] - table[:, 3:6] / 2, table[:, :3] + table[:, 3:6] / 2])
    rows = np.flatnonzero(np.isin(kinds, table[:, 6].astype(kinds.dtype)) & (ids > 0))
    if len(rows):
        rows = rows[ids[rows].argsort(kind="stable")]
        _, starts, sizes = np.unique(ids[rows], return_index=True, return_counts=True)
        corners = np.hstack([extreme.reduceat(pos[rows], starts) for extreme in (np.minimum, np.maximum)])
        misfit = np.abs(corners[:, None] - box_corners).sum(2)
        misfit[kinds[rows[starts], None] != table[:, 6]] = np.inf
        instance[rows] = misfit.argmin(1).repeat(sizes)
    return instance
