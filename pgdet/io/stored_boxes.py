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
    from_upright: bool = False  # whether `rotation` starts from the upright axes, and not the scan's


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
