"""Non-maximum suppression."""

import numpy as np
import torch
from torch import Tensor

from pgdet.boxes.geometry import as_boxes, hulls
from pgdet.boxes.overlap import common_volume, polygon_buffers, volume
from pgdet.errors import InputError, require_choice
from pgdet.ops.kernels.jit import as_array, kernel

SHAPES = ("box", "hull", "footprint")
MEASURES = ("iou", "cover")


def nms(
    boxes: Tensor,
    scores: Tensor,
    max_overlap: float,
    labels: Tensor | None = None,
    shape: str = "box",
    measure: str = "iou",
) -> Tensor:
    """The rows that greedy suppression keeps, best first.

    Args:
        boxes: (K, 7).
        scores: (K,). Among equal scores the earlier row wins.
        max_overlap: A box goes when it overlaps a kept one by more than this.
        labels: (K,). If given, only boxes of one label suppress each other.
        shape: Compare each ``"box"`` itself, its axis-aligned ``"hull"``, or that hull's ``"footprint"``.
        measure: ``"iou"``, or ``"cover"`` for the share of the lower-scored box that lies in the other.
    """
    require_choice("shape", shape, SHAPES)
    require_choice("measure", measure, MEASURES)
    boxes = as_boxes(boxes).double()
    labels = torch.zeros_like(scores, dtype=torch.long) if labels is None else labels
    if not scores.shape == labels.shape == boxes.shape[:1]:
        raise InputError(f"nms needs one score and one label for each of the {len(boxes)} boxes")
    if shape != "box":
        boxes = hulls(boxes)
    if shape == "footprint":
        boxes[:, 2], boxes[:, 5] = 0, 1
    order = scores.argsort(descending=True, stable=True)
    kept = _survivors(as_array(boxes[order]), as_array(labels[order].long()), float(max_overlap), measure == "cover")
    return order[torch.from_numpy(kept).to(order.device)]


@kernel
def _survivors(boxes: np.ndarray, labels: np.ndarray, max_overlap: float, cover: bool) -> np.ndarray:
    kept, count, buffers = np.empty(len(boxes), np.int64), 0, polygon_buffers()
    for row, box in enumerate(boxes):
        for better in kept[:count]:
            if labels[better] == labels[row]:
                common = common_volume(boxes[better], box, buffers)
                whole = volume(box) if cover else volume(box) + volume(boxes[better]) - common
                if common and common / whole > max_overlap:
                    break
        else:
            kept[count] = row
            count += 1
    return kept[:count]
