"""The data set, and the check that it gets as it is read."""

import collections
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from torch_geometric.data import Data

from pgdet.datasets.own.pairing import Pairing, pair_up
from pgdet.datasets.own.placing import SIDE_LIMITS, Placed, place
from pgdet.datasets.own.splitting import split_scans
from pgdet.datasets.scenes import Scenes, labelled_scene
from pgdet.errors import InputError, describe
from pgdet.models import ObjectClasses
from pgdet.progress import with_progress
from pgdet.survey import Tiling, UnsettledFrameError, upright

_ALIGNED = math.radians(10)

_log = logging.getLogger(__name__)


class OwnScenes(Scenes):
    """Every scan is read once, set upright as for detection, and kept in memory."""

    hints = "up", "unit"

    def __init__(self, folder: Path, split: str, up: str | None = None, unit: str | None = None) -> None:
        super().__init__()
        self.folder, self.pairing, self.tiling = folder, pair_up(folder), Tiling()
        if split != "val":  # Training opens the folder for each split, and once is enough.
            _name_loose_ends(self.pairing)
        splits, origin = split_scans(folder, list(self.pairing.boxes))
        scans = splits.get(split, list(self.pairing.boxes))
        if not scans:
            raise InputError(f"{folder}: has no scan with labels{f' in the split {split!r}' * bool(splits)}")
        self.class_names = tuple(sorted({box.name for boxes in self.pairing.boxes.values() for box in boxes} - {""}))
        self.frames: collections.Counter[tuple[str, str]] = collections.Counter()
        self.unreadable: list[str] = []

        placed = list(self._read(scans, up, unit))
        boxes = [box for each in placed for box in each.boxes]
        _name_findings(folder, placed, self.unreadable, len(boxes), must_have_boxes=split != "val")
        self.scenes = [scene for each in placed for scene in each.scenes]
        self.names = [scene.name for scene in self.scenes]
        self.classes = ObjectClasses(self.class_names, _mean_sizes(self.class_names, boxes))
        self.yawed = any(((2 * scene.boxes[:, 6]).sin().abs() > math.sin(2 * _ALIGNED)).any() for scene in self)
        self.has_validation = bool(splits.get("val"))
        which = f"{split} split of" if split in splits else "all"
        self.description = f"{folder.resolve().name}, {which} {len(scans)} scan{'s' * (len(scans) > 1)} ({origin})"

        counts = collections.Counter(name for name, _ in boxes)
        _log.info("%s: %s", self.description, ", ".join(f"{counts[name]} {name}" for name in self.class_names))
        _log.info("taken as %s", ", ".join(f"{up} up in {unit} ({count})" for (up, unit), count in self.frames.items()))

    def get(self, index: int) -> Data:
        return labelled_scene(self.names[index], *self.scenes[index].arrays).clone()

    def to_scan(self, index: int) -> np.ndarray:
        return self.scenes[index].to_scan

    def _read(self, scans: list[Path], up: str | None, unit: str | None) -> Iterator[Placed]:
        """A scan whose points do not settle its frame takes that of the others, if they all have one."""
        placed, unsettled = {}, {}
        for scan in with_progress(scans, "reading scans"):
            try:
                placed[scan] = self._placed(scan, up, unit)
            except UnsettledFrameError as error:
                unsettled[scan] = error
            except (InputError, OSError) as error:
                self.unreadable.append(describe(error))
        for scan, doubt in unsettled.items():
            if len(self.frames) == 1:
                placed[scan] = self._placed(scan, *next(iter(self.frames)))
            else:
                self.unreadable.append(str(doubt))
        return (placed[scan] for scan in scans if scan in placed)

    def _placed(self, scan: Path, up: str | None, unit: str | None) -> Placed:
        with upright(scan, up, unit) as room:
            self.frames[room.frame.up, room.frame.unit] += 1
            name = scan.relative_to(self.folder).as_posix()
            return place(name, room, self.pairing.boxes[scan], self.class_names, self.tiling)


def _name_loose_ends(pairing: Pairing) -> None:
    for labels in pairing.orphans:
        _log.warning("%s: has labels for %s, but there is no such scan", labels.source, labels.scan)
    for scan in (scan for scan, boxes in pairing.boxes.items() if not boxes):
        _log.warning("%s: its labels list no box, so it counts as an empty room", scan)
    for scan in pairing.unlabelled:
        _log.warning("%s: has no labels, and is left out", scan)


def _name_findings(folder: Path, placed: list[Placed], unreadable: list[str], used: int, must_have_boxes: bool) -> None:
    empty = [finding for each in placed for finding in each.empty]
    for finding in empty:
        _log.warning("%s, and is left out", finding)
    for finding in (finding for each in placed for finding in each.leaning):
        _log.warning("%s, and is set upright", finding)
    limits = f". A box needs a class, and sides of {SIDE_LIMITS[0]:g} to {SIDE_LIMITS[1]:g} m"
    if faults := unreadable + [finding + limits for each in placed for finding in each.bad]:
        for fault in faults[1:]:
            _log.warning("%s", fault)
        raise InputError(faults[0] + f" (and {len(faults) - 1} more, above)" * (len(faults) > 1))
    if len(empty) > used:
        raise InputError(f"{folder}: most boxes hold no points. They must be in their scan's own coordinates and unit")
    if must_have_boxes and not used:
        raise InputError(f"{folder}: these scans have no box")


def _mean_sizes(names: Sequence[str], boxes: list[tuple[str, np.ndarray]]) -> tuple[tuple[float, ...], ...]:
    """A class with no box here takes the mean of all."""
    every = [size for _, size in boxes] or [np.ones(3)]
    means = [np.mean([size for own, size in boxes if own == name] or every, axis=0) for name in names]
    return tuple(tuple(mean.round(6).tolist()) for mean in means)
