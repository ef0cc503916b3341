"""Which of a user's scans are for validation."""

import hashlib
from pathlib import Path

from pgdet.datasets.own.pairing import name_key
from pgdet.errors import InputError
from pgdet.io.tables import read_names

_FOLDERS = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_VALIDATION_SHARE = 0.2
_LEAST_TO_SPLIT = 5


def split_scans(folder: Path, scans: list[Path]) -> tuple[dict[str, list[Path]], str]:
    """The scans of each split, or nothing if they are too few, and words on where that comes from."""
    if lists := {split: path for split in ("train", "val") if (path := folder / f"{split}.txt").exists()}:
        return _as_listed(lists, scans), "as listed"
    homes = {scan: {_FOLDERS.get(part.lower()) for part in scan.relative_to(folder).parent.parts} for scan in scans}
    if any("val" in each for each in homes.values()) or any("test" in each for each in homes.values()):
        held_out = "val" if any("val" in each for each in homes.values()) else "test"
        train = [scan for scan in scans if not homes[scan] & {"val", "test"}]
        return {"train": train, "val": [scan for scan in scans if held_out in homes[scan]]}, "by folder"
    if len(scans) < _LEAST_TO_SPLIT:
        return {}, "too few to split"
    # A scan's name alone decides, so that new scans move no old one from training to validation.
    lots = {scan: int.from_bytes(hashlib.sha256(name_key(scan.name).encode()).digest()[:4]) / 2**32 for scan in scans}
    limit = min(max(_VALIDATION_SHARE, min(lots.values()) + 1e-12), max(lots.values()))
    val = {scan for scan in scans if lots[scan] < limit}
    return {"train": [scan for scan in scans if scan not in val], "val": sorted(val)}, "split by name"


def _as_listed(lists: dict[str, Path], scans: list[Path]) -> dict[str, list[Path]]:
    """With only one list, the other split has the rest."""
    known = {name_key(scan.name) for scan in scans}
    names = {split: set(map(name_key, read_names(path))) for split, path in lists.items()}
    for split, listed in names.items():
        if missing := sorted(listed - known):
            raise InputError(f"{lists[split]}: lists {missing[0]}, which is not among the labelled scans")
    train = names.get("train", known - names.get("val", set()))
    val = names.get("val", known - train)
    if both := sorted(train & val):
        raise InputError(f"{both[0]} is listed for both training and validation")
    return {
        split: [scan for scan in scans if name_key(scan.name) in own] for split, own in (("train", train), ("val", val))
    }
