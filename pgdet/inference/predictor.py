"""Finding objects in a user's scan."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pgdet.boxes import Found, corners, turn
from pgdet.errors import require_count, require_share
from pgdet.inference.detection import DetectionPipeline
from pgdet.inference.evidence import Evidence
from pgdet.inference.pictures import picture_of
from pgdet.inference.tiled import detect_in_tiles
from pgdet.survey import Frame, Scan, Tiling, upright
from pgdet.view import Picture


@dataclasses.dataclass(frozen=True)
class Detections:
    """The objects of one scan, best first."""

    boxes: Tensor  # (K, 7) float64, upright and in metres
    scores: Tensor  # (K,)
    labels: Tensor  # (K,) indices into `class_names`
    class_names: tuple[str, ...]
    to_scan: Tensor  # (4, 4) float64, from the frame of `boxes` to the scan's own
    frame: Frame
    picture: Picture = dataclasses.field(repr=False, compare=False)  # to `save`, or for a notebook

    def _repr_html_(self) -> str:
        return self.picture._repr_html_()

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def up(self) -> str:
        return self.frame.up

    @property
    def unit(self) -> str:
        return self.frame.unit

    @property
    def corners(self) -> Tensor:
        """(K, 8, 3) float64 in the scan's own frame and unit: the bottom face, then the top."""
        return _in_scan(corners(self.boxes), self.to_scan)

    def records(self) -> list[dict[str, Any]]:
        """One dictionary for each object, in the scan's own frame and unit. The columns of ``rotation`` are
        the directions of the box's length, width and height."""
        return records_of(Found(self.boxes, self.scores, self.labels), self.class_names, self.to_scan)


def records_of(found: Found, class_names: Sequence[str], to_scan: Tensor) -> list[dict[str, Any]]:
    boxes, scale = found.boxes.double(), to_scan[:3, 0].norm()
    axes = turn(torch.eye(3, dtype=torch.float64), boxes[:, 6:]).transpose(1, 2)
    columns = {
        "label": [class_names[label] for label in found.labels.tolist()],
        "score": found.scores.tolist(),
        "center": _in_scan(boxes[:, :3], to_scan).tolist(),
        "size": (boxes[:, 3:6] * scale).tolist(),
        "rotation": (to_scan[:3, :3] / scale @ axes).tolist(),
        "corners": _in_scan(corners(boxes), to_scan).tolist(),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _in_scan(pos: Tensor, to_scan: Tensor) -> Tensor:
    return pos @ to_scan[:3, :3].T + to_scan[:3, 3]


class Predictor:
    """Call it on a scan. ``model`` is the torch module, which takes a PyG batch and does no preprocessing."""

    def __init__(self, pipeline: DetectionPipeline, tiling: Tiling) -> None:
        self.tiling = tiling
        self.pipeline, self.model, self.class_names = pipeline, pipeline.model, pipeline.model.classes.names

    def __call__(
        self,
        scan: Scan,
        min_score: float = 0.3,
        up: str | None = None,
        unit: str | None = None,
        seed: int = 0,
        layers: bool = False,
    ) -> Detections:
        """Find the objects in a file, or in an (N, 3) or (N, 6) array of positions and colours.

        Args:
            scan: The file or array.
            min_score: Weaker detections are left out.
            up: The scan's axis that points up: z, y, x, -z, -y or -x. By default the points must show it.
            unit: The scan's unit: m, cm, mm, ft or in. By default the scan's height must show it.
            seed: Selects the random draw of points. One seed always gives one result.
            layers: Whether the result's picture also has the seeds, votes and rays.
        """
        require_share("detect", min_score=min_score)
        require_count("detect", 0, seed=seed)
        rng, evidence = np.random.default_rng(seed), Evidence() if layers else None
        with upright(scan, up, unit) as room:
            boxes, scores, labels = detect_in_tiles(self.pipeline, self.tiling, room, min_score, rng, evidence)
        found = Found(boxes.clone(), scores, labels)
        picture = dataclasses.replace(
            picture_of(room, self.class_names), found=found, min_score=min_score, weakest=min_score
        )
        picture = picture if evidence is None else evidence.added_to(picture)
        boxes[:, :3] += room.origin
        return Detections(boxes, scores, labels, self.class_names, room.to_scan, room.frame, picture)
