"""ScanNet and SUN RGB-D as VoteNet's scripts export them."""

import re
from pathlib import Path
from types import MappingProxyType

import numpy as np
from torch_geometric.data import Data

from pgdet.datasets.scenes import Scenes, labelled_scene
from pgdet.errors import InputError
from pgdet.io.benchmark_classes import (
    POINT_CLASSES,
    POINT_NYU40_IDS,
    SCAN2CAP_NAMES,
    SCANNET,
    SCANNET_NYU40_IDS,
    SUNRGBD,
)
from pgdet.io.files import read_array, reading

_SCANNET_VALIDATION_SCANS = 312
_POINT_LABELS = np.zeros(41, np.int64)  # by NYU40 id
_POINT_LABELS[list(POINT_NYU40_IDS)] = np.arange(1, len(POINT_CLASSES))


class ScanNetExport(Scenes):
    """A folder of ``<scan>_{vert,bbox,ins_label,sem_label}.npy``.

    One folder holds both splits. ``scannetv2_{train,val}.txt`` tell them apart, from the folder itself or from
    ``meta_data`` beside it. Without these lists, a folder too small to be the whole benchmark is used whole.
    """

    classes, point_classes, yawed = SCANNET, POINT_CLASSES, False
    aliases = MappingProxyType(dict(zip(SCAN2CAP_NAMES, SCANNET.names, strict=True)))

    @staticmethod
    def lies_in(folder: Path) -> bool:
        return any(folder.glob("*_vert.npy"))

    def __init__(self, folder: Path, split: str) -> None:
        super().__init__()
        self.folder = folder
        self.names = sorted(path.name.removesuffix("_vert.npy") for path in folder.glob("[!.]*_vert.npy"))
        homes = [home for home in (folder, folder.resolve().parent / "meta_data") if any(home.glob("scannetv2_*.txt"))]
        self.is_split = bool(homes) and split != "all"
        if self.is_split:
            self.names = self._listed(homes[0] / f"scannetv2_{split}.txt")
        elif split != "all" and len(self.names) > _SCANNET_VALIDATION_SCANS:
            raise InputError(
                f"{folder}: nothing says which scans are for training and which for validation. "
                "Put scannetv2_train.txt and scannetv2_val.txt there, or pass --split all"
            )
        self.description = f"ScanNet, {f'{split} split of' if self.is_split else 'all'} {len(self)} scans"

    def _listed(self, path: Path) -> list[str]:
        with reading(path, "a list of scans"):
            listed = sorted(set(path.read_text(encoding="utf-8-sig").split()))
        if not listed:
            raise InputError(f"{path}: lists no scan")
        if missing := sorted(set(listed) - set(self.names)):
            raise InputError(
                f"{self.folder}: lacks {len(missing)} of the {len(listed)} scans in {path.name}, such as "
                f"{missing[0]}. Shorten the list, or pass --split all"
            )
        return listed

    def len(self) -> int:
        return len(self.names)

    def get(self, index: int) -> Data:
        name = self.names[index]
        points = _table(self.folder / f"{name}_vert.npy", 6)
        table = _table(self.folder / f"{name}_bbox.npy", 7)
        ids, kinds = (read_array(self.folder / f"{name}_{kind}_label.npy") for kind in ("ins", "sem"))
        if not ids.shape == kinds.shape == (len(points),):
            raise InputError(f"scene {name}: its label files must hold one number for each of its points")
        labels = _class_indices(name, table[:, 6], SCANNET_NYU40_IDS)
        boxes = np.column_stack([table[:, :6], np.zeros(len(table))])
        instance = _box_of_each_point(points[:, :3], ids, kinds, table)
        return labelled_scene(
            name,
            points[:, :3],
            points[:, 3:] / 255,
            boxes,
            labels,
            instance,
            _POINT_LABELS.take(kinds.astype(np.int64), mode="clip"),
        )


class SunRGBDExport(Scenes):
    """Folders named ``*_train`` and ``*_val`` of ``<id>_pc.npz`` and ``<id>_bbox.npy``, or one such folder.

    Votes follow from the boxes, so the ``_votes.npz`` files are not read.
    """

    classes, yawed = SUNRGBD, True

    @staticmethod
    def lies_in(folder: Path) -> bool:
        return any(folder.glob("*_pc.npz")) or any(folder.glob("*/*_pc.npz"))

    def __init__(self, folder: Path, split: str) -> None:
        super().__init__()
        folders = [folder]
        if not any(folder.glob("*_pc.npz")):
            folders = sorted({path.parent for path in folder.glob("*/*_pc.npz")})
            folders = [path for path in folders if split == "all" or path.name.endswith(split)]
            if not folders:
                raise InputError(f"{folder}: holds no folder of frames whose name ends in {split!r}")
            if len({re.sub("(train|val)$", "", path.name) for path in folders}) > 1:
                names = ", ".join(path.name for path in folders)
                raise InputError(f"{folder}: holds several exports ({names}). Name one of them")
        self.is_split = folders != [folder] and split != "all"
        self.paths = [path for each in folders for path in sorted(each.glob("[!.]*_pc.npz"))]
        self.description = f"SUN RGB-D, {len(self)} frames of {' and '.join(path.resolve().name for path in folders)}"

    def len(self) -> int:
        return len(self.paths)

    def get(self, index: int) -> Data:
        path = self.paths[index]
        name = path.name.removesuffix("_pc.npz")
        points, table = _table(path, 6), _table(path.with_name(f"{name}_bbox.npy"), 8)
        boxes = table[:, :7] * (1, 1, 1, 2, 2, 2, -1)  # stored with half sizes and a clockwise heading
        labels = _class_indices(name, table[:, 7], tuple(range(len(SUNRGBD))))
        return labelled_scene(name, points[:, :3], points[:, 3:], boxes, labels)


def _table(path: Path, columns: int) -> np.ndarray:
    array = read_array(path, "pc")
    if array.size and array.shape[1:] != (columns,):
        raise InputError(f"{path}: must have {columns} columns, but has shape {array.shape}")
    return array.reshape(-1, columns)


def _class_indices(scene: str, stored: np.ndarray, known: tuple[int, ...]) -> np.ndarray:
    if unknown := set(stored.tolist()) - set(known):
        raise InputError(f"scene {scene}: a box has the class number {unknown.pop():g}, which this data set lacks")
    return np.searchsorted(known, stored)


def _box_of_each_point(pos: np.ndarray, ids: np.ndarray, kinds: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The export does not link instances to boxes, and its subsampling can erase an instance, so counting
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
