"""What a picture shows. All of it is upright, in metres, and near the origin."""

import dataclasses
import functools
import html
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pgdet.boxes import Found
from pgdet.errors import InputError
from pgdet.io.palette import point_colors
from pgdet.survey.patches import Patches
from pgdet.view.shading import shaded

_WRITERS = {".html": "page", ".png": "image", ".ply": "cloud"}
_BELOW_CEILING = 2.2  # metres
_NOTEBOOK_POINTS = 100_000
YAW, PITCH = 0.5, 0.95  # of the camera at first


class TrueBoxes(NamedTuple):
    boxes: Tensor  # (K, 7)
    labels: Tensor  # (K,)


class Spots(NamedTuple):
    """A layer of points that can be switched on, such as the seeds."""

    name: str
    pos: np.ndarray  # (M, 3)
    color: np.ndarray  # (M, 3) uint8


class CastRays(NamedTuple):
    """Those of one detection."""

    start: np.ndarray  # (3,)
    ends: np.ndarray  # (R, 3)
    anchors: np.ndarray  # (A, 3), those that it took to be on its object's surface


@dataclasses.dataclass(frozen=True)
class Picture:
    title: str
    pos: Tensor  # (N, 3)
    color: Tensor | None = None  # (N, 3) in [0, 1]
    class_names: Sequence[str] = ()
    point_labels: Tensor | None = None  # (N,)
    found: Found | None = None
    truth: TrueBoxes | None = None
    min_score: float = 0.0  # where the page's slider starts, and what the other formats leave out
    weakest: float = 0.0  # the score below which `found` has none
    layers: Sequence[Spots] = ()
    rays: Sequence[CastRays] = ()  # for each of `found`, or for none
    to_scan: Tensor | None = None  # (4, 4), to the frame of a PLY file

    def __post_init__(self) -> None:
        if not isinstance(self.pos, Tensor) or self.pos.shape[1:] != (3,) or not len(self.pos):
            raise InputError("a picture needs a tensor of points, of shape (N, 3)")

    @functools.cached_property
    def extent(self) -> np.ndarray:
        """The (2, 3) corners of the room, from its floor up, without strays and reflections."""
        if not len(patches := Patches.of(self.pos.double().numpy())):
            return torch.stack(self.pos.aminmax(dim=0)).numpy()
        plan = np.column_stack([patches.span(0), patches.span(1)]) + np.array([[-1], [1]]) * patches.size
        return np.column_stack([plan, patches.floor_and_top()])

    @property
    def cut_height(self) -> float:
        """Above this, a ceiling would hide the room."""
        return float(self.extent[0, 2]) + _BELOW_CEILING

    def save(self, path: str | Path) -> None:
        """As a page that needs nothing else (``.html``), an image (``.png``), or points with wire boxes (``.ply``)."""
        if (writer := _WRITERS.get(Path(path).suffix.lower())) is None:
            raise InputError(f"{path}: a picture's name must end in {' or '.join(_WRITERS)}")
        importlib.import_module(f"pgdet.view.{writer}").write(self, Path(path))  # Matplotlib is slow to import.

    def _repr_html_(self) -> str:
        page = importlib.import_module("pgdet.view.page").render(self, _NOTEBOOK_POINTS)
        return f'<iframe sandbox="allow-scripts" width="100%" height="560" srcdoc="{html.escape(page)}"></iframe>'

    def points(self, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The positions, lit colours and rows of at most so many, in random order."""
        rows = np.random.default_rng(0).choice(len(self.pos), min(most, len(self.pos)), replace=False)
        pos = self.pos[rows].float()
        if self.point_labels is not None:
            palette = point_colors(len(self.class_names)) / 255
            return pos.numpy(), shaded(pos, palette[self.point_labels[rows].numpy()], self.extent[0, 2]), rows
        return (
            pos.numpy(),
            shaded(pos, None if self.color is None else self.color[rows].numpy(), self.extent[0, 2]),
            rows,
        )
