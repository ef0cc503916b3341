"""From a path to the data set that lies there."""

from pathlib import Path

from pgdet.datasets.rooms import GeneratedRooms
from pgdet.datasets.scenes import SPLITS, Scenes
from pgdet.datasets.votenet_exports import ScanNetExport, SunRGBDExport
from pgdet.errors import InputError, require_choice

GENERATED = "generated"


def open_dataset(data: str | Path, split: str) -> Scenes:
    """The ``"train"``, ``"val"`` or ``"all"`` scenes of a folder, or of ``"generated"`` rooms."""
    require_choice("the split", split, SPLITS)
    if data == GENERATED:
        return GeneratedRooms(split)
    folder = Path(data)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    for layout in ScanNetExport, SunRGBDExport:
        if layout.lies_in(folder):
            return layout(folder, split)
    raise InputError(f"{folder}: holds neither a ScanNet export (*_vert.npy) nor a SUN RGB-D export (*_pc.npz)")
