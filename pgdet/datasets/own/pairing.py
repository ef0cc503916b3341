"""Which labels belong to which scan."""

import collections
import dataclasses
import os
from pathlib import Path, PureWindowsPath

from pgdet.errors import InputError
from pgdet.io.box_tables import is_box_table, read_box_table
from pgdet.io.clouds import READERS
from pgdet.io.labelcloud import read_labelcloud
from pgdet.io.stored_boxes import ScanLabels, StoredBox

_DEPTH = 3  # levels of folders
_BACKUPS = "original_pointclouds"  # where labelCloud keeps a scan as it was before it was aligned
_SPLIT_FOLDERS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
}


@dataclasses.dataclass(frozen=True)
class Pairing:
    boxes: dict[Path, list[StoredBox]]  # for each labelled scan
    orphans: list[ScanLabels]  # without a scan
    unlabelled: list[Path]


def pair_up(folder: Path) -> Pairing:
    files = sorted(
        path for depth in range(_DEPTH) for path in folder.glob("[!._]*/" * depth + "[!.]*") if path.is_file()
    )
    tables = [path for path in files if is_box_table(path)]
    labels = [each for path in tables for each in read_box_table(path)]
    for home in sorted({path.parent for path in files if path.suffix.lower() == ".json"}):
        labels += read_labelcloud(home)
    if not labels:
        raise InputError(
            f"{folder}: holds neither a benchmark's export, nor labelCloud's JSON, "
            "nor a CSV with the header scan, class, x, y, z, length, width, height, yaw"
        )

    scans = collections.defaultdict(list)
    for path in sorted(set(files) - set(tables)):
        if path.suffix.lower() in READERS and path.parent.name != _BACKUPS:
            scans[path.stem.casefold()].append(path)
    boxes: dict[Path, list[StoredBox]] = {}
    sources: dict[Path, Path] = {}
    orphans = []
    for each in labels:
        if (scan := _scan_of(each, scans, folder)) is None:
            orphans.append(each)
        elif sources.setdefault(scan, each.source) != each.source:
            raise InputError(f"{scan}: has labels in both {sources[scan]} and {each.source}. Keep one")
        else:
            boxes.setdefault(scan, []).extend(each.boxes)
    # Text files may as well be notes or lists.
    unlabelled = [path for paths in scans.values() for path in paths if path not in boxes and path.suffix != ".txt"]
    return Pairing(dict(sorted(boxes.items())), orphans, unlabelled)


def parts_of(name: str | Path) -> tuple[str, ...]:
    """A scan's folders and stem, without its suffix and letter case."""
    path = PureWindowsPath(str(name).casefold())
    return (*path.parts[:-1], path.stem if path.suffix in READERS else path.name)


def split_folder(path: Path) -> str | None:
    """The split whose name one of the path's folders has."""
    return next((_SPLIT_FOLDERS[part] for part in parts_of(path)[-2::-1] if part in _SPLIT_FOLDERS), None)


def _scan_of(labels: ScanLabels, scans: dict[str, list[Path]], folder: Path) -> Path | None:
    """Among scans of one stem, and not of another split: that whose path ends as named, and then the nearest."""
    named, split = parts_of(labels.scan), split_folder(labels.source.relative_to(folder))

    def fit(path: Path) -> tuple[int, bool, int]:
        alike = sum(map(str.__eq__, parts_of(path)[::-1], named[::-1]))
        return (
            alike,
            labels.scan.casefold().endswith(path.suffix.lower()),
            len(os.path.commonpath([path, labels.source])),
        )

    best = [
        path
        for path in scans.get(named[-1], [])
        if not split or split_folder(path.relative_to(folder)) in (split, None)
    ]
    best.sort(key=fit, reverse=True)
    if len(best) > 1 and fit(best[0]) == fit(best[1]):
        raise InputError(f"{labels.source}: {labels.scan} may be {best[0]} or {best[1]}. Rename one of them")
    return best[0] if best else None
