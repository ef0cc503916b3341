"""SUN RGB-D as it is downloaded."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from torch_geometric.data import Data

from pgdet.datasets.sunrgbd import SunRGBD, ToolboxBox, label_version, read_mat, sunrgbd_scene
from pgdet.errors import InputError
from pgdet.io.files import reading

_METADATA = {"v1": "SUNRGBDMeta.mat", "v2": "SUNRGBDMeta3DBB_v2.mat"}
_SPLIT_FILE = "allsplit.mat"
_PLACES = "", "Metadata", "traintestSUNRGBD", "SUNRGBDtoolbox/Metadata", "SUNRGBDtoolbox/traintestSUNRGBD"
_POINTS = 50_000  # of each frame, as in the exports
_MAX_DEPTH = 8.0


class RawSunRGBD(SunRGBD):
    """All frames in ``SUNRGBD``, or in its parent. The toolbox and the v2 labels lie beside it, or in ``meta``."""

    dataset, hints = "sunrgbd", ("meta", "labels")

    @staticmethod
    def lies_in(folder: Path) -> bool:
        sensors = "kv1", "kv2", "realsense", "xtion"
        return any((home / sensor).is_dir() for home in (folder, folder / "SUNRGBD") for sensor in sensors)

    def __init__(self, folder: Path, meta: Path | None = None, labels: str | None = None) -> None:
        super().__init__()
        self.folder = folder / "SUNRGBD" if (folder / "SUNRGBD").is_dir() else folder
        homes = [home / place for home in (meta, folder, folder.resolve().parent) if home for place in _PLACES]

        def find(name: str) -> Path | None:
            return next((home / name for home in homes if (home / name).exists()), None)

        metadata, split_file = {version: find(name) for version, name in _METADATA.items()}, find(_SPLIT_FILE)
        if split_file is None or not any(metadata.values()):
            wanted = _SPLIT_FILE if split_file is None else " or ".join(_METADATA.values())
            raise InputError(f"{wanted} is not in or beside {meta or folder}. Name the toolbox's folder with --meta")
        self.label_version, self.metadata = label_version(metadata, labels, folder)
        self.frames = _as_list(*read_mat(self.metadata, "SUNRGBDMeta"))
        self.names = [f"{number:06d}" for number in range(1, len(self.frames) + 1)]
        with reading(self.metadata, "SUN RGB-D's metadata"):
            folders = [_relative(frame["depthpath"]).parents[1] for frame in self.frames]
        self.splits: dict[str, list[str]] = {}
        self.unaligned: list[str] = []
        for split, paths in zip(("train", "val"), read_mat(split_file, "alltrain", "alltest"), strict=True):
            listed = set(map(_relative, np.atleast_1d(paths)))
            self.splits[split] = [name for name, each in zip(self.names, folders, strict=True) if each in listed]

    def get(self, index: int) -> Data:
        frame = self.frames[index]
        with reading(self.metadata, "SUN RGB-D's metadata"):
            depth, image = (self.folder / _relative(frame[key]) for key in ("depthpath", "rgbpath"))
            intrinsics, tilt = (np.reshape(frame[key], (3, 3)) for key in ("K", "Rtilt"))
            objects = [
                ToolboxBox(str(each["classname"]), each["centroid"], each["coeffs"], each["orientation"])
                for each in _as_list(frame["groundtruth3DBB"])
            ]
        points = unproject(depth, image, intrinsics, tilt)
        rows = np.random.default_rng(index).choice(len(points), min(len(points), _POINTS), replace=False)
        with reading(self.metadata, "SUN RGB-D's metadata"):
            return sunrgbd_scene(self.names[index], points[rows], objects)


def unproject(depth_path: Path, image_path: Path, intrinsics: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    """A frame's points and colours (N, 6), with x right, y forward, z up and the camera at the origin."""
    from PIL import Image

    with reading(depth_path, "a depth image"), Image.open(depth_path) as file:
        if not file.mode.startswith("I"):
            raise InputError("a depth image must be grey, with 16 bits")
        stored = np.array(file, np.uint16)
    with reading(image_path, "an image"), Image.open(image_path) as file:
        color = np.array(file.convert("RGB"))
        if color.shape[:2] != stored.shape:
            raise InputError("its size is not that of its depth image")

    v, u = stored.nonzero()
    depth = np.minimum((stored[v, u] >> 3 | stored[v, u] << 13) / 1000, _MAX_DEPTH)
    (fx, _, cx), (_, fy, cy), _ = intrinsics
    camera = np.array([(u + 1 - cx) * depth / fx, depth, -(v + 1 - cy) * depth / fy])  # MATLAB counts from 1.
    return np.hstack([np.einsum("ij,jn->ni", tilt, camera), color[v, u] / 255])


def _as_list(structs: Any) -> list[dict[str, Any]]:
    """SciPy gives one struct bare, and none as an empty array."""
    return [structs] if isinstance(structs, dict) else list(structs)


def _relative(stored: str) -> Path:
    """A path on the authors' storage, from below its ``SUNRGBD``."""
    return Path(re.sub(r"^(.*?/)?SUNRGBD/+", "", stored))
