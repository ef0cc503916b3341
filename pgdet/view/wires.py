"""Boxes as they are drawn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from pgdet.boxes import Found, corners, iou
from pgdet.io.palette import class_color
from pgdet.view.picture import Picture, TrueBoxes

EDGES = (
    [(a, (a + 1) % 4) for a in range(4)] + [(a + 4, (a + 1) % 4 + 4) for a in range(4)] + [(a, a + 4) for a in range(4)]
)
MISSED = 220, 0, 0
_FOUND_AT_IOU = 0.25


class Wire(NamedTuple):
    corners: np.ndarray  # (8, 3)
    label: int
    color: tuple[int, ...]
    text: str
    score: float  # For a true box, the best one with which it is found, or -1.
    true: bool


def panels(picture: Picture) -> dict[str, list[Wire]]:
    """The views that stand side by side, by title."""
    truth, found, views = picture.truth, picture.found, {}
    same = None
    if truth is not None and found is not None:
        same = (iou(truth.boxes, found.boxes) > _FOUND_AT_IOU) & (truth.labels.unsqueeze(1) == found.labels)

    def wires(boxes: Found | TrueBoxes, scores: Sequence[float], notes: Sequence[str]) -> list[Wire]:
        rows = zip(corners(boxes.boxes).numpy(), boxes.labels.tolist(), scores, notes, strict=True)
        return [
            Wire(own, label, class_color(label), picture.class_names[label] + note, score, boxes is truth)
            for own, label, score, note in rows
        ]

    if truth is not None:
        best = [1.0] * len(truth.boxes)
        if same is not None and found is not None:
            best = torch.where(same, found.scores, -1).numpy().max(1, initial=-1).tolist()
        views["Truth"] = wires(truth, best, [""] * len(best))
    if found is not None:
        scores, true = found.scores.tolist(), [True] * len(found.boxes) if same is None else same.any(0).tolist()
        notes = [f" {score:.2f}{'' if right else ' (false)'}" for score, right in zip(scores, true, strict=True)]
        views["Found"] = wires(found, scores, notes)
    return views or {"": []}


def at_score(wires: list[Wire], min_score: float) -> list[Wire]:
    """As the page shows them with its slider there."""
    return [
        wire if wire.score >= min_score else wire._replace(color=MISSED, text=f"{wire.text} (missed)")
        for wire in wires
        if wire.true or wire.score >= min_score
    ]
