"""Boxes as label files hold them."""

import dataclasses
import re
import unicodedata
from pathlib import Path

import numpy as np


@dataclasses.dataclass(frozen=True)
class StoredBox:
    """In its scan's own frame and unit."""

    name: str  # of its class
    center: np.ndarray  # (3,)
    size: np.ndarray  # (3,)
    rotation: np.ndarray  # (3, 3) the directions of its sides, as columns
    place: str  # where it stands, for messages
    turns_about_up: bool = False  # whether the z of `rotation` is the up axis, and not the scan's z
    sized_by_axes: bool = False  # whether `size` runs along the scan's x, y and z all the same

    def in_scan(self, upright_axes: np.ndarray) -> np.ndarray:
        """The directions of its sides in the scan's axes."""
        if not self.turns_about_up:
            return self.rotation
        return upright_axes @ self.rotation @ (upright_axes.T if self.sized_by_axes else np.eye(3))


@dataclasses.dataclass(frozen=True)
class ScanLabels:
    scan: str  # the name of the scan's file, with or without its suffix and folders
    boxes: list[StoredBox]
    source: Path


def class_name(text: str) -> str:
    """So that "Office chair" and "office_chair " are one class."""
    return " ".join(re.sub(r"[_\x00-\x1f]", " ", unicodedata.normalize("NFC", text)).lower().split())


def from_angles(radians: np.ndarray) -> np.ndarray:
    """The rotation about x, then y, then z."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_euler("xyz", radians).as_matrix() if np.isfinite(radians).all() else np.full((3, 3), np.nan)


def upright_boxes(
    centers: np.ndarray, sizes: np.ndarray, rotations: np.ndarray, to_scan: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Boxes (K, 7) in the frame that ``to_scan`` starts from, each with its most upright side as its height, and the
    angles (K,) by which those sides lean."""
    scale = np.linalg.norm(to_scan[:3, 0])
    axes = to_scan[:3, :3] / scale
    sides, rows = axes.T @ rotations, np.arange(len(centers))
    order = np.array([(1, 2, 0), (0, 2, 1), (0, 1, 2)])[np.abs(sides[:, 2]).argmax(1)]
    length, height = sides[rows, :, order[:, 0]], sides[rows, :, order[:, 2]]
    yaws = np.arctan2(length[:, 1], length[:, 0])
    boxes = np.column_stack([(centers - to_scan[:3, 3]) @ axes / scale, sizes[rows[:, None], order] / scale, yaws])
    return boxes, np.arccos(np.abs(height[:, 2]).clip(max=1))
