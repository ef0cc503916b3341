"""From proposals to detections."""

import dataclasses
from typing import NamedTuple

import torch
from torch import Tensor

from pgdet.boxes import holds_points, nms, suppression
from pgdet.errors import require_choice, require_count, require_share
from pgdet.models import Proposals
from pgdet.wiring import part


class Selection(NamedTuple):
    """Detections as rows of the proposals, best first."""

    rows: Tensor
    labels: Tensor
    scores: Tensor


@part()
@dataclasses.dataclass
class Postprocessor:
    """Filters and scores one scene's proposals. The defaults are VoteNet's published protocol.

    A score is the probability of an object times that of the class.

    Args:
        min_points: Boxes that hold fewer input points are dropped.
        max_overlap: Suppression removes what overlaps a better box by more than this.
        rank_by: What makes a box better: its ``"objectness"``, or its likeliest class's ``"score"``.
        shape: See :func:`pgdet.boxes.nms`.
        measure: See :func:`pgdet.boxes.nms`.
        within_class: Whether only boxes with the same likeliest class suppress each other.
        min_objectness: Survivors need more than this.
        every_class: Whether each survivor is given once for every class, or just for its likeliest.
    """

    min_points: int = 5
    max_overlap: float = 0.25
    rank_by: str = "objectness"
    shape: str = "hull"
    measure: str = "iou"
    within_class: bool = True
    min_objectness: float = 0.05
    every_class: bool = True

    def __post_init__(self) -> None:
        require_count("Postprocessor", 0, min_points=self.min_points)
        require_share("Postprocessor", max_overlap=self.max_overlap, min_objectness=self.min_objectness)
        require_choice("Postprocessor.rank_by", self.rank_by, ("objectness", "score"))
        require_choice("Postprocessor.shape", self.shape, suppression.SHAPES)
        require_choice("Postprocessor.measure", self.measure, suppression.MEASURES)
        require_choice("Postprocessor.within_class", self.within_class, (True, False))
        require_choice("Postprocessor.every_class", self.every_class, (True, False))

    def __call__(self, proposals: Proposals, pos: Tensor) -> Selection:
        boxes, objectness, class_probs = proposals.boxes, proposals.objectness, proposals.class_probs
        certainty, likeliest = class_probs.max(1)
        merit = objectness * certainty if self.rank_by == "score" else objectness
        # A box suppresses only weaker ones, so the threshold can come first and spare the rest their work.
        rows = ((objectness > self.min_objectness) & (boxes[:, 3:6] > 0).all(1)).nonzero().squeeze(1)
        rows = rows[holds_points(boxes[rows], pos, self.min_points)]
        groups = likeliest[rows] if self.within_class else None
        rows = rows[nms(boxes[rows], merit[rows], self.max_overlap, groups, self.shape, self.measure)]

        labels = likeliest[rows]
        if self.every_class:
            rows, labels = torch.cartesian_prod(rows, torch.arange(class_probs.size(1), device=rows.device)).T
        scores, order = (objectness[rows] * class_probs[rows, labels]).sort(descending=True, stable=True)
        return Selection(rows[order], labels[order], scores)
