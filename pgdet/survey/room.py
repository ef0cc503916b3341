"""From a scan's own axes and unit to the models': metres, +z up."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch_geometric.data import Data

from pgdet.errors import InputError
from pgdet.io import read_scan, scan_from_array
from pgdet.survey.frame import Frame, settle_frame, spelt_out
from pgdet.survey.orientation import UPRIGHT_AXES
from pgdet.survey.patches import Patches
from pgdet.survey.storey import METRES_PER_UNIT
from pgdet.survey.surfaces import Surface
from pgdet.survey.up_axis import UnsettledFrameError
from pgdet.transforms.base import take_points

Scan: TypeAlias = str | os.PathLike[str] | Tensor | ArrayLike | Data

MIN_EXTENT, MAX_WIDTH, MAX_HEIGHT = 0.2, 1000.0, 8.0  # metres
MIN_POINTS = 256

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Room:
    """A scan of one storey, as the models take it."""

    scene: Data  # its usable points in float32: upright, in metres, and less `origin`
    origin: Tensor  # (3,)
    to_scan: Tensor  # (4, 4) from upright metres to the scan's frame
    frame: Frame
    patches: Patches  # in the frame of `scene`
    stored: Tensor  # (N, 3) all its points as given
    name: str

    @property
    def scene_to_scan(self) -> Tensor:
        matrix = self.to_scan.clone()
        matrix[:3, 3] += matrix[:3, :3] @ self.origin
        return matrix

    def place(self, pos: Tensor) -> Tensor:
        """Points of the scan's frame in that of ``scene``."""
        return _placed(pos, self.to_scan, self.origin)


@contextlib.contextmanager
def upright(scan: Scan, up: str | None = None, unit: str | None = None) -> Iterator[Room]:
    """Read and check a scan, and settle what is not given of its frame. Errors in the block name its file."""
    up, unit = spelt_out(up, unit)
    named = f"{scan}: " if isinstance(scan, str | os.PathLike) else ""
    given = _as_data(scan)
    try:
        yield _room(given, up, unit, named)
    except InputError as error:
        raise type(error)(f"{named}{error}") from error


def _as_data(scan: Scan) -> Data:
    if isinstance(scan, str | os.PathLike):
        return read_scan(Path(scan))
    if not isinstance(scan, Data):
        return scan_from_array(scan)
    given = scan_from_array(torch.cat([scan.pos, scan.get("color", scan.pos[:, :0])], dim=1))
    given.face = scan.face.cpu() if "face" in scan else None
    return given


def _room(given: Data, up: str | None, unit: str | None, named: str) -> Room:
    surface = Surface(given) if "face" in given else None
    surface = surface if surface is not None and surface.areas.any() else None
    scene = _usable_part(given if surface is None else surface.sample(), named if surface is None else None)
    _require_points(scene)
    try:
        frame, patches = settle_frame(scene.pos.numpy(), up, unit)
    except UnsettledFrameError:
        _require_precision(given.pos.numpy(), METRES_PER_UNIT[unit or "m"])  # That may be why.
        raise
    _require_precision(given.pos.numpy(), frame.metres)
    if surface is not None:
        coarse = surface.is_coarse(frame.metres) or len(given.pos) < MIN_POINTS
        scene = _usable_part(surface.sample(frame.metres) if coarse else given, named)

    some = scene.pos.numpy()[np.random.default_rng(0).integers(len(scene.pos), size=1000)]
    middle = np.median(some, axis=0)
    to_scan = torch.from_numpy(frame.to_scan(middle))
    # Near the scan, so that float32 is exact enough, and 0 for one that lies about the origin.
    origin = (torch.from_numpy(middle @ UPRIGHT_AXES[frame.up]) * frame.metres / 32).round() * 32
    scene = Data(pos=_placed(scene.pos, to_scan, origin), color=scene.get("color"))

    patches = patches.seen_along(UPRIGHT_AXES[frame.up].T)
    placed = _placed(torch.from_numpy(patches.pos), to_scan, origin).numpy()
    patches = dataclasses.replace(patches, pos=placed, normals=patches.normals @ frame.axes)
    _require_size(*np.ptp(_bounds(patches, _placed(torch.from_numpy(some), to_scan, origin).numpy()), axis=0))
    return Room(scene, origin, to_scan, frame, patches, given.pos, Path(named.removesuffix(": ")).name or "A scan")


def _bounds(patches: Patches, some: np.ndarray) -> np.ndarray:
    bounds = np.sort(some, axis=0)[[20, -20]]
    if len(patches):
        bounds[:, 2] = patches.floor_and_top()
    return bounds


def _placed(pos: Tensor, to_scan: Tensor, origin: Tensor) -> Tensor:
    from_scan = to_scan.inverse()
    return torch.addmm(from_scan[:3, 3] - origin, pos, from_scan[:3, :3].T).float()


def _usable_part(scan: Data, named: str | None) -> Data:
    """Scanners store a missing return as NaN or as zeros. Without a name, nothing is said."""
    x, y, z = scan.pos.numpy().T
    lost, zeros = ~(np.isfinite(x) & np.isfinite(y) & np.isfinite(z)), (x == 0) & (y == 0) & (z == 0)
    counts = {"NaN or infinite": np.count_nonzero(lost), "stored as zeros": np.count_nonzero(zeros)}
    if not counts["NaN or infinite"] and counts["stored as zeros"] <= 1:
        return scan
    scan = take_points(scan, np.flatnonzero(~(lost | zeros)))
    _require_points(scan)
    kinds = " and ".join(f"{count:,} points that are {kind}" for kind, count in counts.items() if count)
    if named is not None:
        _log.warning("%sleft out %s", named, kinds)
    return scan


def _require_points(scan: Data) -> None:
    if len(scan.pos) < MIN_POINTS:
        raise InputError(f"the scan has only {len(scan.pos)} usable points, and a model needs at least {MIN_POINTS}")


def _require_precision(pos: np.ndarray, metres: float) -> None:
    pos = pos[:: len(pos) // 1000 + 1]
    pos = pos[np.isfinite(pos).all(1) & pos.any(1)]
    single = pos.astype(np.float32)
    step = (np.spacing(np.abs(single).min(0, initial=1e30)) * (single == pos).all(0)).max() * metres
    if len(pos) and step > 0.02:
        raise InputError(
            f"the scan is stored in float32 so far from the origin that its points lie on a grid of {step:.2g} m. "
            "Export it again in double precision, or nearer the origin"
        )


def _require_size(length: float, width: float, height: float) -> None:
    if max(length, width) > MAX_WIDTH or height > MAX_HEIGHT:
        raise InputError(
            f"the scan is {length:.0f} x {width:.0f} m and {height:.0f} m high, past the limit of {MAX_WIDTH:.0f} m "
            f"across and {MAX_HEIGHT:.0f} m high. Check --unit and --up, or cut it into storeys"
        )
    if max(length, width, height) < MIN_EXTENT:
        raise InputError(f"the scan is only {max(length, width, height):.2g} m across. Check --unit")
