"""Which proposal answers for which true box."""

import dataclasses
from typing import NamedTuple

import torch
from torch import Tensor

from pgdet import ops
from pgdet.boxes import points_in_boxes
from pgdet.errors import InputError, require_choice, require_positive
from pgdet.models.records import Truth
from pgdet.wiring import part


class Assignment(NamedTuple):
    box: Tensor  # (P,) the row of the nearest true box, or -1 in a scene without any
    positive: Tensor  # (P,)
    negative: Tensor  # (P,) what is neither is ignored


@part()
@dataclasses.dataclass
class Assigner:
    """Pairs each cluster with the true box whose centre is nearest.

    It is positive within ``positive_radius`` metres of it, and, with ``require_inside``, only if it lies in that box.
    It is negative beyond ``negative_radius``. If that is ``None``, all that are not positive are negative.
    """

    positive_radius: float = 0.3
    negative_radius: float | None = 0.6
    require_inside: bool = False

    def __post_init__(self) -> None:
        require_positive("Assigner", positive_radius=self.positive_radius)
        require_choice("Assigner.require_inside", self.require_inside, (True, False))
        if self.negative_radius is not None and self.negative_radius < self.positive_radius:
            raise InputError("Assigner.negative_radius must be at least Assigner.positive_radius")

    def __call__(self, anchors: Tensor, batch: Tensor, truth: Truth) -> Assignment:
        rows, boxes, squared = nearest(anchors.detach(), batch, truth.boxes[:, :3], truth.batch)
        box = torch.full_like(batch, -1).index_copy_(0, rows, boxes)
        distance = anchors.new_full(batch.shape, torch.inf).index_copy_(0, rows, (squared + 1e-6).sqrt())
        positive = distance < self.positive_radius
        if self.require_inside:
            positive[rows] &= points_in_boxes(anchors[rows], truth.boxes[boxes].unsqueeze(1)).squeeze(1)
        return Assignment(box, positive, ~positive if self.negative_radius is None else distance > self.negative_radius)


def nearest(queries: Tensor, query_batch: Tensor, pos: Tensor, batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The queries whose scene has a point, the nearest such point, and the differentiable squared distance."""
    found, rows = ops.knn(pos, queries, 1, batch, query_batch)
    return rows, found, (queries[rows] - pos[found]).square().sum(1)
