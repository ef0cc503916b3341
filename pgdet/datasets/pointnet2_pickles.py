"""ScanNet as PointNet++ labels it: points and their classes, with neither colours nor boxes."""

from pathlib import Path

import numpy as np
from torch_geometric.data import Data

from pgdet.datasets.scenes import Scenes, labelled_scene
from pgdet.errors import InputError
from pgdet.io.benchmark_classes import POINT_CLASSES
from pgdet.io.pickles import read_pickles

_FILES = {"train": "scannet_train.pickle", "val": "scannet_test.pickle"}


class PointNet2Pickles(Scenes):
    classes, point_classes, yawed = None, POINT_CLASSES, False

    @staticmethod
    def lies_in(folder: Path) -> bool:
        return any((folder / file).exists() for file in _FILES.values())

    def __init__(self, folder: Path, split: str) -> None:
        super().__init__()
        self.has_validation = (folder / _FILES["val"]).exists()
        self.scenes: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for each, file in _FILES.items():
            if each == split or (split == "all" and (folder / file).exists()):
                clouds, labels = read_pickles(folder / file, 2)
                if not (isinstance(clouds, list) and isinstance(labels, list) and len(clouds) == len(labels)):
                    raise InputError(f"{folder / file}: must hold a list of clouds, and then one of their labels")
                self.scenes |= {f"{each}-{row}": pair for row, pair in enumerate(zip(clouds, labels, strict=True))}
        self.names = list(self.scenes)
        self.description = f"ScanNet from PointNet++, {split} split of {len(self)} scans"

    def get(self, index: int) -> Data:
        name = self.names[index]
        pos, labels = map(np.asarray, self.scenes[name])
        if pos.shape != (labels.size, 3) or not np.isin(labels, range(len(POINT_CLASSES))).all():
            raise InputError(f"scene {name}: it must have x, y, z and a class from 0 to 20 for each point")
        return labelled_scene(name, pos, None, np.empty((0, 7)), np.empty(0), point_labels=labels.ravel())
