"""Finding objects in a user's scan."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch_geometric.data import Data

from pgdet.boxes import corners, turn
from pgdet.errors import InputError, require_share
from pgdet.inference.frame import room_origin, to_scan_matrix
from pgdet.inference.pipeline import DETECTION, STARTER_WEIGHTS, Pipeline, usable_device
from pgdet.io import read_scan, read_weights, scan_from_array
from pgdet.wiring import Overrides, configured

MIN_POINTS = 256

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Detections:
    """The objects of one scan, best first."""

    boxes: Tensor  # (K, 7) float64, upright and in metres
    scores: Tensor  # (K,)
    labels: Tensor  # (K,) indices into `class_names`
    class_names: tuple[str, ...]
    to_scan: Tensor  # (4, 4) float64, from the frame of `boxes` to the scan's own
    up: str
    unit: str

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def corners(self) -> Tensor:
        """(K, 8, 3) float64 in the scan's own frame and unit: the bottom face, then the top."""
        return self._in_scan(corners(self.boxes))

    def records(self) -> list[dict[str, Any]]:
        """One dictionary for each object, in the scan's own frame and unit. The columns of ``rotation`` are
        the directions of the box's length, width and height."""
        scale = self.to_scan[:3, 0].norm()
        axes = turn(torch.eye(3, dtype=torch.float64), self.boxes[:, 6:]).transpose(1, 2)
        columns = {
            "label": [self.class_names[label] for label in self.labels.tolist()],
            "score": self.scores.tolist(),
            "center": self._in_scan(self.boxes[:, :3]).tolist(),
            "size": (self.boxes[:, 3:6] * scale).tolist(),
            "rotation": (self.to_scan[:3, :3] / scale @ axes).tolist(),
            "corners": self.corners.tolist(),
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _in_scan(self, pos: Tensor) -> Tensor:
        return pos @ self.to_scan[:3, :3].T + self.to_scan[:3, 3]


class Predictor:
    """Call it on a scan. ``model`` is the torch module, which takes a PyG batch and does no preprocessing."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.model = pipeline.detector
        self.class_names = pipeline.detector.classes.names

    def __call__(
        self,
        scan: str | os.PathLike[str] | Tensor | ArrayLike,
        min_score: float = 0.3,
        up: str | None = None,
        unit: str | None = None,
        seed: int = 0,
    ) -> Detections:
        """Find the objects in a file, or in an (N, 3) or (N, 6) array of positions and colours.

        Args:
            scan: The file or array.
            min_score: Weaker detections are left out.
            up: The scan's axis that points up: z (the default), y, x, -z, -y or -x.
            unit: The scan's unit: m (the default), cm, mm, ft or in.
            seed: Selects the random draw of points. One seed always gives one result.
        """
        require_share("detect", min_score=min_score)
        settings = min_score, (up or "z").lower().lstrip("+"), (unit or "m").lower(), seed
        if not isinstance(scan, str | os.PathLike):
            return self._detect(scan_from_array(scan), *settings)
        points = read_scan(Path(scan))
        try:
            return self._detect(points, *settings)
        except InputError as error:
            raise InputError(f"{scan}: {error}") from error

    def _detect(self, scan: Data, min_score: float, up: str, unit: str, seed: int) -> Detections:
        to_scan = torch.from_numpy(to_scan_matrix(up, unit))
        scan = _finite_part(scan)
        if (up, unit) != ("z", "m"):
            scan.pos = scan.pos @ to_scan[:3, :3].inverse().T
        origin = torch.from_numpy(room_origin(scan.pos.numpy()))
        if origin.any():
            scan.pos = scan.pos - origin

        boxes, scores, labels = self.pipeline.detect(self.pipeline.preprocessor(scan, np.random.default_rng(seed)))
        kept = scores >= min_score
        boxes = boxes[kept].double()
        boxes[:, :3] += origin
        return Detections(boxes, scores[kept], labels[kept], self.class_names, to_scan, up, unit)


def load(
    weights: str | Path | None = None,
    device: str | torch.device = "cpu",
    gin_files: Sequence[str | Path] = (),
    gin_params: Sequence[str] = (),
) -> Predictor:
    """A predictor from a weights file, or from the bundled one.

    Loading runs no code from the file and leaves gin's state as it is. ``gin_files`` and ``gin_params``
    override the stored configuration.
    """
    stored = read_weights(STARTER_WEIGHTS if weights is None else weights)
    with configured(Overrides(gin_files, gin_params), stored.bindings):
        pipeline = Pipeline.restore(stored, DETECTION)
    pipeline.detector.to(usable_device(device))
    return Predictor(pipeline)


def _finite_part(scan: Data) -> Data:
    count = len(scan.pos)
    if not scan.pos.sum().isfinite():
        scan = scan.subgraph(scan.pos.isfinite().all(1))
    if len(scan.pos) < MIN_POINTS:
        raise InputError(f"the scan has only {len(scan.pos)} usable points, and detection needs at least {MIN_POINTS}")
    if len(scan.pos) < count:
        _log.warning("dropped %d points that are NaN or infinite", count - len(scan.pos))
    return scan
