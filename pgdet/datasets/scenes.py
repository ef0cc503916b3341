"""What every data set gives."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data, Dataset

from pgdet.distributed import shared_out
from pgdet.errors import InputError
from pgdet.models import ObjectClasses

SPLITS = ("train", "val", "all")


class Scenes(Dataset):
    """A PyG data set of :func:`labelled_scene` items."""

    classes: ObjectClasses | None  # None where there are no boxes
    point_classes: ObjectClasses | None = None  # where each point has one; the first is "unannotated"
    names: Sequence[str]  # of the scenes
    yawed: bool  # False where all boxes are axis-aligned
    description: str  # which scenes these are, for messages and records
    has_validation = True  # whether there is a validation split, apart from the training split
    hints: tuple[str, ...] = ()  # what users may say of this layout, as keywords of its constructor
    aliases: Mapping[str, str] = {}  # other programs' names for some classes

    def len(self) -> int:
        return len(self.names)

    def to_scan(self, index: int) -> np.ndarray:
        """The 4 x 4 matrix from a scene to the frame in which detections on it are saved."""
        return np.eye(4)

    def fingerprint(self, count: int | None = None) -> str:
        """A digest of all scenes, or of the first ``count``. Taking it shows that they can be read."""

        def digest(index: int) -> bytes:
            fields = self[index].to_dict()
            parts = (np.ascontiguousarray(fields[key]).tobytes() for key in sorted(fields) if key != "name")
            return hashlib.sha256(b"".join(parts)).digest()

        return hashlib.sha256(b"".join(shared_out(digest, count or len(self), "reading the data"))).hexdigest()


def labelled_scene(
    name: str,
    pos: np.ndarray,
    color: np.ndarray | None,
    boxes: np.ndarray,
    labels: np.ndarray,
    instance: np.ndarray | None = None,
    point_labels: np.ndarray | None = None,
) -> Data:
    """A scene in metres with +z up.

    Args:
        name: What messages call it.
        pos: (N, 3).
        color: (N, 3) in [0, 1], if the data has any.
        boxes: (K, 7), where K may be 0.
        labels: (K,) class indices.
        instance: (N,) the row of ``boxes`` that each point's object has, or -1.
        point_labels: (N,) indices into the data set's ``point_classes``.
    """
    if len(pos) == 0 or not all(np.isfinite(array).all() for array in (pos, color, boxes) if array is not None):
        raise InputError(
            f"scene {name}: it must have points, and no NaN or infinity in them, their colours or its boxes"
        )
    if (boxes[:, 3:6] < 0).any():
        raise InputError(f"scene {name}: a box has a negative size")
    return Data(
        name=name,
        pos=torch.from_numpy(np.ascontiguousarray(pos, np.float32)),
        color=None if color is None else torch.from_numpy(np.ascontiguousarray(color, np.float32)),
        boxes=torch.from_numpy(boxes.astype(np.float32)),
        labels=torch.from_numpy(labels.astype(np.int64)),
        box_count=torch.tensor([len(boxes)]),
        instance=None if instance is None else torch.from_numpy(instance.astype(np.int64)),
        point_labels=None if point_labels is None else torch.from_numpy(point_labels.astype(np.int64)),
    )


def class_indices(scene: str, stored: np.ndarray, known: tuple[int, ...]) -> np.ndarray:
    if unknown := set(stored.tolist()) - set(known):
        raise InputError(f"scene {scene}: a box has the class number {unknown.pop():g}, which this data set lacks")
    return np.searchsorted(known, stored)


def require_present(listed: Sequence[str], present: Iterable[str], folder: Path, listing: Path) -> None:
    """A score on part of a split would pass for the benchmark's."""
    if missing := sorted(set(listed) - set(present)):
        raise InputError(
            f"{folder}: lacks {len(missing)} of the {len(listed)} scans in {listing.name}, such as {missing[0]}. "
            "Pass --split all to use those that are there"
        )
