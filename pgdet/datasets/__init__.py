"""Labelled scenes, as PyG data sets."""

from pgdet.datasets.layouts import GENERATORS, open_dataset
from pgdet.datasets.rooms import GeneratedRooms
from pgdet.datasets.scenes import Scenes, labelled_scene
from pgdet.datasets.simulated import SimulatedScans
from pgdet.datasets.votenet_exports import ScanNetExport, SunRGBDExport

__all__ = [
    "GENERATORS",
    "GeneratedRooms",
    "ScanNetExport",
    "Scenes",
    "SimulatedScans",
    "SunRGBDExport",
    "labelled_scene",
    "open_dataset",
]
