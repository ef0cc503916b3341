"""Labelling the points of a user's scan."""

import dataclasses

import numpy as np
import torch
from torch import Tensor

from pgdet.errors import require_count
from pgdet.inference.frame import Scan, upright
from pgdet.inference.labelling import LabellingPipeline


@dataclasses.dataclass(frozen=True)
class LabelledCloud:
    pos: Tensor  # (N, 3) float64, the scan's points as given
    labels: Tensor  # (N,) indices into `class_names`; 0 for a point that is NaN or infinite
    class_names: tuple[str, ...]


class PointPredictor:
    """Call it on a scan. ``model`` is the torch module, which takes a PyG batch of blocks."""

    def __init__(self, pipeline: LabellingPipeline) -> None:
        self.pipeline, self.model, self.class_names = pipeline, pipeline.model, pipeline.model.classes.names

    def __call__(self, scan: Scan, up: str | None = None, unit: str | None = None, seed: int = 0) -> LabelledCloud:
        """A class for each point. The arguments are those of :class:`Predictor`."""
        require_count("label", 0, seed=seed)
        with upright(scan, up, unit) as room:
            labels = torch.zeros(len(room.stored), dtype=torch.long)
            labels[room.stored.isfinite().all(1)] = self.pipeline.label(room.scene.pos, np.random.default_rng(seed))
        return LabelledCloud(room.stored, labels, self.class_names)
