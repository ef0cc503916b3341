"""The folder that ``pgdet prepare`` writes: a manifest, and a safetensors file for each scene."""

import dataclasses
from pathlib import Path

import numpy as np
import safetensors.numpy
from torch_geometric.data import Data

from pgdet.datasets.scannet import ScanNet
from pgdet.datasets.scenes import Scenes, labelled_scene
from pgdet.datasets.sunrgbd import SunRGBD
from pgdet.errors import InputError
from pgdet.io.files import read_json, reading, write_json, write_whole

FORMAT_VERSION = 1
MANIFEST = "pgdet.json"

_DATASETS: dict[str, tuple[str, type[Scenes]]] = {"scannet": ("ScanNet", ScanNet), "sunrgbd": ("SUN RGB-D", SunRGBD)}
_TYPES = {"pos": "f4", "boxes": "f4", "labels": "u1", "instance": "i2", "point_labels": "u1"}


@dataclasses.dataclass
class Manifest:
    dataset: str
    label_version: str
    splits: dict[str, list[str]]  # the benchmark's lists, whether or not all of their scenes are here
    scenes: list[str] | None = None  # None until all have been tried
    unreadable: dict[str, str] = dataclasses.field(default_factory=dict)  # why each failed
    unaligned: list[str] = dataclasses.field(default_factory=list)  # scans without ScanNet's axisAlignment
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        content = read_json(folder / MANIFEST, "pgdet's manifest")
        with reading(folder / MANIFEST, "pgdet's manifest"):
            if content["format_version"] > FORMAT_VERSION or content["dataset"] not in _DATASETS:
                raise InputError(f"written in format {content['format_version']}, which needs a newer pgdet")
            return cls(**content)

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST, dataclasses.asdict(self), indent=1)

    def __str__(self) -> str:
        return f"{_DATASETS[self.dataset][0]} with {self.label_version} labels"


def scene_path(folder: Path, name: str) -> Path:
    return folder / "scenes" / f"{name}.safetensors"


def is_whole(folder: Path, name: str) -> bool:
    try:
        with safetensors.safe_open(scene_path(folder, name), "np"):
            return True
    except (OSError, safetensors.SafetensorError):
        return False


def write_scene(folder: Path, scene: Data) -> None:
    arrays = {key: scene[key].numpy().astype(dtype) for key, dtype in _TYPES.items() if key in scene}
    arrays["color"] = np.rint(scene.color.numpy() * 255).astype("u1")
    write_whole(scene_path(folder, scene.name), safetensors.numpy.save(arrays))


class PreparedScenes(Scenes):
    @staticmethod
    def lies_in(folder: Path) -> bool:
        return (folder / MANIFEST).exists()

    def __init__(self, folder: Path, split: str) -> None:
        super().__init__()
        self.folder, manifest = folder, Manifest.read(folder)
        if manifest.scenes is None:
            raise InputError(f"{folder}: `pgdet prepare` has not finished. Run it again, and it goes on")
        benchmark = _DATASETS[manifest.dataset][1]
        self.classes, self.point_classes = benchmark.classes, benchmark.point_classes
        self.yawed, self.aliases = benchmark.yawed, dict(benchmark.aliases)

        present = set(manifest.scenes)
        self.has_validation = not present.isdisjoint(manifest.splits.get("val", ()))
        listed = manifest.splits.get(split, [*manifest.scenes, *manifest.unreadable])
        self.names = [name for name in listed if name in present]
        count = f"{len(self)}" if len(self) == len(listed) else f"only {len(self)} of {len(listed)}"
        self.description = f"{manifest}, {f'{split} split of' if split in manifest.splits else 'all'} {count} scenes"
        if unaligned := len(set(self.names) & set(manifest.unaligned)):
            self.description += f", {unaligned} of them not aligned"

    def get(self, index: int) -> Data:
        path = scene_path(self.folder, self.names[index])
        with reading(path, "a prepared scene, which `pgdet prepare` would mend"):
            arrays = safetensors.numpy.load_file(path)
            return labelled_scene(self.names[index], color=arrays.pop("color") / np.float32(255), **arrays)
