"""From a weights file to something to call on scans."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from pgdet import BUNDLED_WEIGHTS
from pgdet.inference.assembly import restore
from pgdet.inference.detection import DetectionPipeline
from pgdet.inference.pipeline import DETECTION
from pgdet.inference.point_predictor import PointPredictor
from pgdet.inference.predictor import Predictor
from pgdet.io import read_weights
from pgdet.survey import Tiling
from pgdet.wiring import Overrides, configured


def load(
    weights: str | Path | None = None,
    device: str | torch.device = "cpu",
    gin_files: Sequence[str | Path] = (),
    gin_params: Sequence[str] = (),
) -> Predictor | Any:
    """A :class:`Predictor` from a weights file or from the bundled one. A labeller's gives a :class:`PointPredictor`.

    Loading runs no code from the file and leaves gin's state as it is. ``gin_files`` and ``gin_params``
    override the stored configuration. The ``device`` may also be ``"auto"``: a GPU where there is one.
    """
    stored = read_weights(BUNDLED_WEIGHTS if weights is None else weights)
    with configured(Overrides(gin_files, gin_params), stored.bindings):
        pipeline: Any = restore(stored, DETECTION)
        tiling = Tiling()
    pipeline.move_to(device)
    return (Predictor if isinstance(pipeline, DetectionPipeline) else PointPredictor)(pipeline, tiling)
