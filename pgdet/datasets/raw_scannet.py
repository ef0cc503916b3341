"""ScanNet v2 as it is downloaded."""

import csv
import re
from pathlib import Path

import numpy as np
from torch_geometric.data import Data

from pgdet.datasets.scannet import ScanNet, aligned, listed_scans, scannet_scene, split_lists
from pgdet.errors import InputError
from pgdet.io.benchmark_classes import SCANNET_NYU40_IDS
from pgdet.io.clouds import read_ply
from pgdet.io.files import read_json, reading
from pgdet.io.tables import ENCODING

_LABEL_TABLE = "scannetv2-labels.combined.tsv"
_SCAN = "scene[0-9][0-9][0-9][0-9]_[0-9][0-9]"


class RawScanNet(ScanNet):
    """All scans in ``scans``, or in its parent. The label table and the split lists lie near them, or in ``meta``."""

    dataset, hints = "scannet", ("meta",)

    @staticmethod
    def lies_in(folder: Path) -> bool:
        return any(folder.glob(f"{_SCAN}/{_SCAN}*_vh_clean_2.ply")) or any(folder.glob(f"scans/{_SCAN}"))

    def __init__(self, folder: Path, meta: Path | None = None) -> None:
        super().__init__()
        self.folder = folder / "scans" if (folder / "scans").is_dir() else folder
        self.names = sorted(path.name for path in self.folder.glob(_SCAN))
        near = [home / name for home in (folder, folder.resolve().parent) for name in ("", "meta_data", "meta")]
        homes = [meta, *near] if meta else near
        table = next((home / _LABEL_TABLE for home in homes if (home / _LABEL_TABLE).exists()), None)
        if table is None:
            raise InputError(f"{_LABEL_TABLE} is not in or beside {homes[0]}. Name its folder with --meta")
        with reading(table, "ScanNet's label table"), table.open(encoding=ENCODING, newline="") as file:
            self.kinds = {
                _key(row["raw_category"]): int(row["nyu40id"]) for row in csv.DictReader(file, delimiter="\t")
            }
        self.splits = {split: listed_scans(path) for split, path in split_lists(homes, len(self), "--meta").items()}
        self.label_version = "v2"
        described = {name: path for name in self.names if (path := self.folder / name / f"{name}.txt").is_file()}
        self.unaligned = [name for name, path in described.items() if b"axisAlignment" not in path.read_bytes()]

    def get(self, index: int) -> Data:
        name = self.names[index]
        stem = self.folder / name / name
        with reading(mesh := Path(f"{stem}_vh_clean_2.ply"), "a PLY file"):
            pos, color, _ = read_ply(mesh)
            if color is None:
                raise InputError("its vertices have no colour")
        pos = aligned(pos, _alignment(Path(f"{stem}.txt")))
        with reading(path := Path(f"{stem}_vh_clean_2.0.010000.segs.json"), "ScanNet's segments"):
            segments, of_vertex = np.unique(read_json(path, "JSON")["segIndices"], return_inverse=True)
            if len(of_vertex) != len(pos):
                raise InputError(f"it has segments for {len(of_vertex)} vertices, and the mesh has {len(pos)}")

        ids, kinds = np.zeros((2, len(segments)), np.int64)
        with reading(path := Path(f"{stem}.aggregation.json"), "ScanNet's objects"):
            for group in read_json(path, "JSON")["segGroups"]:
                if _key(group["label"]) not in self.kinds:
                    raise InputError(f"{_LABEL_TABLE} lacks its label {group['label']!r}")
                own = np.isin(segments, group["segments"])
                ids[own], kinds[own] = group["objectId"] + 1, self.kinds[_key(group["label"])]
        ids, kinds = ids[of_vertex], kinds[of_vertex]

        table = []
        for instance in np.unique(ids[np.isin(kinds, SCANNET_NYU40_IDS)]):
            rows = np.flatnonzero(ids == instance)
            low, high = pos[rows].min(0), pos[rows].max(0)
            table.append([*(low + high) / 2, *(high - low), kinds[rows[0]]])
        return scannet_scene(name, np.hstack([pos, color]), np.reshape(table, (-1, 7)), ids, kinds)


def _key(label: str) -> str:
    """Earlier annotations write "trashcan" for "trash can"."""
    return label.replace(" ", "")


def _alignment(path: Path) -> np.ndarray:
    with reading(path, "a scan's description"):
        if line := re.search(r"^axisAlignment\s*=(.*)", path.read_text(encoding=ENCODING), re.MULTILINE):
            return np.array(line[1].split(), float).reshape(4, 4)
    return np.eye(4)
