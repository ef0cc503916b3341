"""ScanNet and SUN RGB-D as VoteNet's scripts export them."""

import re
from pathlib import Path

import numpy as np
from torch_geometric.data import Data

from pgdet.datasets.scannet import ScanNet, listed_scans, scannet_scene, split_lists
from pgdet.datasets.scenes import class_indices, labelled_scene, require_present
from pgdet.datasets.sunrgbd import SunRGBD
from pgdet.errors import InputError
from pgdet.io.benchmark_classes import SUNRGBD
from pgdet.io.files import read_array


class ScanNetExport(ScanNet):
    """A folder of ``<scan>_{vert,bbox,ins_label,sem_label}.npy``.

    One folder holds both splits. ``scannetv2_{train,val}.txt`` tell them apart, from the folder itself or from
    ``meta_data`` beside it. Without these lists, a folder too small to be the whole benchmark is used whole.
    """

    @staticmethod
    def lies_in(folder: Path) -> bool:
        return any(folder.glob("*_vert.npy"))

    def __init__(self, folder: Path, split: str) -> None:
        super().__init__()
        self.folder = folder
        self.names = sorted(path.name.removesuffix("_vert.npy") for path in folder.glob("[!.]*_vert.npy"))
        homes = [folder, folder.resolve().parent / "meta_data"]
        lists = {} if split == "all" else split_lists(homes, len(self.names), "--split all")
        self.has_validation = bool(lists)
        if lists:
            present, self.names = self.names, listed_scans(lists[split])
            require_present(self.names, present, folder, lists[split])
        self.description = f"ScanNet, {f'{split} split of' if lists else 'all'} {len(self)} scans"

    def get(self, index: int) -> Data:
        name = self.names[index]
        points = _table(self.folder / f"{name}_vert.npy", 6)
        table = _table(self.folder / f"{name}_bbox.npy", 7)
        ids, kinds = (read_array(self.folder / f"{name}_{kind}_label.npy") for kind in ("ins", "sem"))
        return scannet_scene(name, points, table, ids, kinds)


class SunRGBDExport(SunRGBD):
    """Folders named ``*_train`` and ``*_val`` of ``<id>_pc.npz`` and ``<id>_bbox.npy``, or one such folder.

    Votes follow from the boxes, so the ``_votes.npz`` files are not read.
    """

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
        self.has_validation = folders != [folder] and split != "all"
        self.paths = [path for each in folders for path in sorted(each.glob("[!.]*_pc.npz"))]
        self.names = [path.name.removesuffix("_pc.npz") for path in self.paths]
        self.description = f"SUN RGB-D, {len(self)} frames of {' and '.join(path.resolve().name for path in folders)}"

    def get(self, index: int) -> Data:
        path, name = self.paths[index], self.names[index]
        points, table = _table(path, 6), _table(path.with_name(f"{name}_bbox.npy"), 8)
        boxes = table[:, :7] * (1, 1, 1, 2, 2, 2, -1)  # stored with half sizes and a clockwise heading
        labels = class_indices(name, table[:, 7], tuple(range(len(SUNRGBD))))
        return labelled_scene(name, points[:, :3], points[:, 3:], boxes, labels)


def _table(path: Path, columns: int) -> np.ndarray:
    array = read_array(path, "pc")
    if array.size and array.shape[1:] != (columns,):
        raise InputError(f"{path}: must have {columns} columns, but has shape {array.shape}")
    return array.reshape(-1, columns)
