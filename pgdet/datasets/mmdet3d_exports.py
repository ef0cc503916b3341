"""ScanNet and SUN RGB-D as mmdetection3d exports them, in the list layout (0.x, 1.0) or the later dictionary."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch_geometric.data import Data

from pgdet.boxes import points_in_boxes
from pgdet.datasets.scannet import ScanNet, aligned, scannet_scene
from pgdet.datasets.scenes import Scenes, class_indices, labelled_scene, require_present
from pgdet.datasets.sunrgbd import SunRGBD
from pgdet.errors import InputError
from pgdet.io.benchmark_classes import SCANNET_NYU40_IDS
from pgdet.io.clouds.arrays import bin_rows
from pgdet.io.files import reading
from pgdet.io.pickles import read_pickles

_FRAMES_FOR_SIGN = 40
_CLEAR_LEAD = 1.03  # in points that the boxes hold


class _Entry(NamedTuple):
    file: str
    boxes: np.ndarray
    labels: np.ndarray
    alignment: np.ndarray


class _Export(Scenes):
    prefix: str
    box_columns: int

    @classmethod
    def lies_in(cls, folder: Path) -> bool:
        return any(folder.glob(f"{cls.prefix}*infos*.pkl"))

    def __init__(self, folder: Path, split: str) -> None:
        super().__init__()
        self.folder, self.points = folder, folder / "points" if (folder / "points").is_dir() else folder
        by_split = {each: folder / f"{self.prefix}_infos_{each}.pkl" for each in ("train", "val")}
        indexes = [path for path in by_split.values() if path.exists()]
        self.has_validation = by_split["val"] in indexes
        if not indexes:
            indexes, split = (
                sorted(set(folder.glob(f"{self.prefix}*infos*.pkl")) - set(folder.glob("*test.pkl"))),
                "all",
            )
        elif split != "all":
            indexes = [by_split[split]]
        entries = {entry.file: entry for path in indexes for entry in self._read_index(path)}
        present = {path.name for path in self.points.glob("*.bin")}
        if split != "all":
            require_present(list(entries), present, self.points, indexes[0])
        self.entries = [entry for file, entry in sorted(entries.items()) if file in present]
        self.names = [Path(entry.file).stem for entry in self.entries]
        self.description = f"from mmdetection3d, {'all' if split == 'all' else f'{split} split of'} {len(self)} scenes"

    def _read_index(self, path: Path) -> list[_Entry]:
        (index,) = read_pickles(path)
        with reading(path, "an index of mmdetection3d's"):
            if isinstance(index, dict):
                stored = index["metainfo"].get("categories", {})
                known = self.classes.names if self.classes else ()
                if any(
                    name[:4] not in [each[:4] for each in known[label : label + 1]] for name, label in stored.items()
                ):
                    raise InputError(f"its classes ({', '.join(stored)}) are not the benchmark's")
            return [self._entry(item) for item in (index["data_list"] if isinstance(index, dict) else index)]

    def _entry(self, item: dict[str, Any]) -> _Entry:
        if "lidar_points" in item:
            file, holder = item["lidar_points"]["lidar_path"], item
            instances = [each for each in item.get("instances", []) if each["bbox_label_3d"] >= 0]
            boxes, labels = ([each[key] for each in instances] for key in ("bbox_3d", "bbox_label_3d"))
        else:
            file, holder = item["pts_path"], item["annos"]
            boxes, labels = (holder[key] if holder["gt_num"] else [] for key in ("gt_boxes_upright_depth", "class"))
        return _Entry(
            file.replace("\\", "/").rpartition("/")[2],
            np.array(boxes, float).reshape(len(labels), self.box_columns),
            class_indices(file, np.array(labels, int), tuple(range(len(self.classes or ())))),
            np.array(holder.get("axis_align_matrix", np.eye(4)), float).reshape(4, 4),
        )

    def _points(self, entry: _Entry) -> np.ndarray:
        with reading(self.points / entry.file, "a file of points"):
            return bin_rows(self.points / entry.file)


class MMDet3dScanNet(_Export, ScanNet):
    prefix, box_columns = "scannet", 6

    def __init__(self, folder: Path, split: str) -> None:
        super().__init__(folder, split)
        self.description = f"ScanNet {self.description}"
        if not (folder / "instance_mask").is_dir():
            self.point_classes = None
            self.description += " without instance masks"

    def get(self, index: int) -> Data:
        entry, points = self.entries[index], self._points(self.entries[index])
        points[:, :3] = aligned(points[:, :3], entry.alignment)
        table = np.column_stack([entry.boxes, np.take(SCANNET_NYU40_IDS, entry.labels)])
        ids, kinds = (
            np.fromfile(self.folder / f"{kind}_mask" / entry.file, "<i8") if self.point_classes else None
            for kind in ("instance", "semantic")
        )
        return scannet_scene(self.names[index], points, table, ids, kinds)


class MMDet3dSunRGBD(_Export, SunRGBD):
    """Its angles turned from clockwise to counter-clockwise in version 1.0, and the files do not say which they are."""

    prefix, box_columns, hints = "sunrgbd", 7, ("heading",)

    def __init__(self, folder: Path, split: str, heading: str | None = None) -> None:
        super().__init__(folder, split)
        self.heading = heading or self._heading_that_fits()
        self.description = f"SUN RGB-D {self.description}, with {self.heading} headings"

    def get(self, index: int) -> Data:
        entry, points = self.entries[index], self._points(self.entries[index])
        return labelled_scene(
            self.names[index], points[:, :3], points[:, 3:], _yawed(entry, self.heading), entry.labels
        )

    def _heading_that_fits(self) -> str:
        labelled = [entry for entry in self.entries if np.sin(2 * entry.boxes[:, 6]).round(3).any()]
        held = {"ccw": 0, "cw": 0}
        for entry in labelled[:: len(labelled) // _FRAMES_FOR_SIGN + 1]:
            pos = torch.from_numpy(self._points(entry)[::5, :3])
            for heading in held:
                held[heading] += int(points_in_boxes(pos, torch.from_numpy(_yawed(entry, heading))).sum())
        best = max(held, key=held.__getitem__)
        if labelled and not held[best] > _CLEAR_LEAD * min(held.values()):
            raise InputError(
                f"{self.folder}: the points do not show which way its angles turn. "
                "Give --heading cw for an export of mmdetection3d 0.x, or --heading ccw from 1.0"
            )
        return best


def _yawed(entry: _Entry, heading: str) -> np.ndarray:
    return entry.boxes * (1, 1, 1, 1, 1, 1, -1 if heading == "cw" else 1)
