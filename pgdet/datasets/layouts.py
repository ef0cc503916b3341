"""From a path to the data set that lies there."""

from pathlib import Path
from typing import Any

from pgdet.datasets.matlab_export import MatlabExport
from pgdet.datasets.mmdet3d_exports import MMDet3dScanNet, MMDet3dSunRGBD
from pgdet.datasets.own import OwnScenes
from pgdet.datasets.pointnet2_pickles import PointNet2Pickles
from pgdet.datasets.prepared import PreparedScenes
from pgdet.datasets.raw_scannet import RawScanNet
from pgdet.datasets.raw_sunrgbd import RawSunRGBD
from pgdet.datasets.rooms import GeneratedRooms
from pgdet.datasets.scenes import SPLITS, Scenes
from pgdet.datasets.simulated import SimulatedScans
from pgdet.datasets.votenet_exports import ScanNetExport, SunRGBDExport
from pgdet.errors import InputError, require_choice

GENERATORS: dict[Any, Any] = {"generated": GeneratedRooms, "simulated": SimulatedScans}
RAW_LAYOUTS: tuple[Any, ...] = RawScanNet, RawSunRGBD
# An export's folder may also hold the steps that led to it, so the later steps come first.
_LAYOUTS: tuple[Any, ...] = (
    *(PreparedScenes, ScanNetExport, SunRGBDExport, MMDet3dScanNet, MMDet3dSunRGBD, PointNet2Pickles, MatlabExport),
    *RAW_LAYOUTS,
)


def open_dataset(data: str | Path, split: str, **hints: Any) -> Scenes:
    """The ``"train"``, ``"val"`` or ``"all"`` scenes of a folder, of ``"generated"`` rooms or of ``"simulated"`` scans.

    The hints say what some layouts leave open: ``up`` and ``unit`` for your own scans, ``labels`` and ``heading``
    for SUN RGB-D.
    """
    require_choice("the split", split, SPLITS)
    if generator := GENERATORS.get(data):
        return generator(split, **given_hints(generator, hints))
    folder = existing_folder(data)
    layout = next((layout for layout in _LAYOUTS if layout.lies_in(folder)), OwnScenes)
    if layout in RAW_LAYOUTS:
        raise InputError(f"{folder}: holds a benchmark as it is downloaded. Run `pgdet prepare` on it first")
    scenes = layout(folder, split, **given_hints(layout, hints))
    if not len(scenes):
        raise InputError(f"{folder}: has no scene in the split {split!r}")
    return scenes


def existing_folder(data: str | Path) -> Path:
    if not Path(data).is_dir():
        raise InputError(f"{data}: no such folder")
    return Path(data)


def given_hints(layout: type[Scenes], hints: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in hints.items() if value is not None}
    if idle := sorted(set(given) - set(layout.hints)):
        raise InputError(f"--{idle[0]} has no effect on data of this layout")
    return given
