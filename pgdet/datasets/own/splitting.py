"""Which of a user's scans are for validation."""

import collections
import hashlib
from pathlib import Path

from pgdet.datasets.own.pairing import parts_of, split_folder
from pgdet.errors import InputError
from pgdet.io.tables import read_names

_SPLITS = "train", "val", "test"
_VALIDATION_SHARE = 0.2
_LEAST_TO_SPLIT = 5


def split_scans(folder: Path, scans: list[Path]) -> tuple[dict[str, list[Path]], str]:
    """The scans of each split, or nothing if they are too few, and words on where that comes from."""
    homes = {scan: split_folder(scan.relative_to(folder)) for scan in scans}
    listed = _listed(folder, scans)
    homes |= listed
    if {"val", "test"} & set(homes.values()) or listed:
        rest = "train" if "train" not in listed.values() else None if "val" in homes.values() else "val"
        own = {split: [scan for scan in scans if (homes[scan] or rest) == split] for split in _SPLITS}
        return {"train": own["train"], "val": own["val"] or own["test"]}, "as listed" if listed else "by folder"
    if len(scans) < _LEAST_TO_SPLIT:
        return {}, "too few to split"
    # A scan's path alone decides, so that new scans move no old one from training to validation.
    lots = {scan: _lot("/".join(parts_of(scan.relative_to(folder)))) for scan in scans}
    limit = min(max(_VALIDATION_SHARE, min(lots.values()) + 1e-12), max(lots.values()))
    val = {scan for scan in scans if lots[scan] < limit}
    return {"train": [scan for scan in scans if scan not in val], "val": sorted(val)}, "split by name"


def _lot(name: str) -> float:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:4]) / 2**32


def _listed(folder: Path, scans: list[Path]) -> dict[Path, str]:
    """A line names a scan by its stem, and by as many of its folders as it takes."""
    by_ending = collections.defaultdict(list)
    for scan in scans:
        parts = parts_of(scan.relative_to(folder))
        for start in range(len(parts)):
            by_ending[parts[start:]].append(scan)
    homes: dict[Path, str] = {}
    for split in _SPLITS:
        for name in read_names(path) if (path := folder / f"{split}.txt").exists() else ():
            meant = by_ending.get(parts_of(name), [])
            if len(meant) > 1 or (not meant and split != "test"):
                raise InputError(
                    f"{path}: lists {name}, which is {'several' if meant else 'none'} of the labelled scans"
                )
            if meant and homes.setdefault(meant[0], split) != split:
                raise InputError(f"{name} is in both {homes[meant[0]]}.txt and {path.name}")
    return homes
