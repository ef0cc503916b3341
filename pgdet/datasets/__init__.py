"""Labelled scenes, as PyG data sets."""

from pgdet.datasets.layouts import GENERATED, open_dataset
from pgdet.datasets.rooms import GeneratedRooms
from pgdet.datasets.scenes import Scenes, labelled_scene
from pgdet.datasets.votenet_exports import ScanNetExport, SunRGBDExport

__all__ = [
    "GENERATED",
    "GeneratedRooms",
    "ScanNetExport",
    "Scenes",
    "SunRGBDExport",
    "labelled_scene",
    "open_dataset",
]
