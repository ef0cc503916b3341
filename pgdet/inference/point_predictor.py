"""Labelling the points of a user's scan."""

import dataclasses

import numpy as np
import torch
from torch import Tensor

from pgdet import ops
from pgdet.errors import require_count
from pgdet.inference.labelling import LabellingPipeline
from pgdet.inference.pictures import picture_of
from pgdet.survey import Frame, Scan, Tiling, even_out, upright
from pgdet.transforms.base import take_points
from pgdet.view import Picture

_POINTS_IN_TILE = 150_000  # as in a scan of ScanNet


@dataclasses.dataclass(frozen=True)
class LabelledCloud:
    pos: Tensor  # (N, 3) float64, the scan's points as given
    labels: Tensor  # (N,) indices into `class_names`; 0 for a point that is NaN or infinite
    class_names: tuple[str, ...]
    frame: Frame
    picture: Picture = dataclasses.field(repr=False, compare=False)

    def _repr_html_(self) -> str:
        return self.picture._repr_html_()


class PointPredictor:
    """Call it on a scan. ``model`` is the torch module, which takes a PyG batch of blocks."""

    def __init__(self, pipeline: LabellingPipeline, tiling: Tiling) -> None:
        self.tiling = tiling
        self.pipeline, self.model, self.class_names = pipeline, pipeline.model, pipeline.model.classes.names

    def __call__(self, scan: Scan, up: str | None = None, unit: str | None = None, seed: int = 0) -> LabelledCloud:
        """For each point, the class of the nearest one that a block drew. The arguments are :class:`Predictor`'s."""
        require_count("label", 0, seed=seed)
        rng, drawn = np.random.default_rng(seed), []
        with upright(scan, up, unit) as room:
            for tile in self.tiling(room):
                pos = even_out(take_points(room.scene, tile.rows), _POINTS_IN_TILE, rng).pos
                pos, classes = self.pipeline.label_some(pos, rng)
                own = tile.owns(pos.numpy(), 0)
                drawn.append((pos[own], classes[own]))
        pos, classes = map(torch.cat, zip(*drawn, strict=True))
        placed, labels = room.place(room.stored), torch.zeros(len(room.stored), dtype=torch.long)
        finite = placed.isfinite().all(1)
        labels[finite] = classes[ops.knn(pos, placed[finite], 1)[0]]
        picture = picture_of(room, self.class_names)
        picture = dataclasses.replace(picture, point_labels=classes[ops.knn(pos, picture.pos, 1)[0]])
        return LabelledCloud(room.stored, labels, self.class_names, room.frame, picture)
