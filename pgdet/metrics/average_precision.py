"""Average precision by the rules of VoteNet's evaluator."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from pgdet.boxes.overlap import best_matches


@dataclasses.dataclass(frozen=True)
class Scores:
    """Shares in [0, 1], by IoU threshold and class. A class without true boxes has NaN and enters no mean."""

    thresholds: tuple[float, ...]
    ap: np.ndarray  # (thresholds, classes)
    recall: np.ndarray  # (thresholds, classes)
    counts: np.ndarray  # (classes,) true boxes
    precision: np.ndarray  # (thresholds, classes, RECALLS) the best at that recall or above

    counted = "boxes"
    RECALLS = np.linspace(0, 1, 201)

    @property
    def mean_ap(self) -> np.ndarray:
        return self.ap[:, self.counts > 0].mean(1)

    @property
    def mean_recall(self) -> np.ndarray:
        return self.recall[:, self.counts > 0].mean(1)

    def headline(self) -> dict[str, float]:
        return self._by_threshold({"mAP": self.mean_ap, "mean recall": self.mean_recall})

    def by_class(self) -> dict[str, np.ndarray]:
        return self._by_threshold({"AP": self.ap, "recall": self.recall})

    def _by_threshold(self, figures: dict[str, np.ndarray]) -> dict[str, Any]:
        return {
            f"{name}@{at}": row for name, rows in figures.items() for at, row in zip(self.thresholds, rows, strict=True)
        }


class AveragePrecision:
    """Collects scenes one at a time, and scores them.

    Taken by falling score, a detection is right if the true box of its class that it overlaps most does so by
    more than the threshold and is not yet taken. AP is the area under the envelope of the precision curve.
    """

    def __init__(self, class_count: int, thresholds: Sequence[float] = (0.25, 0.5)) -> None:
        self.thresholds = tuple(thresholds)
        self._box_counts = np.zeros(class_count, np.int64)
        self._scores, self._labels = [np.empty(0)], [np.empty(0, np.int64)]
        self._hits = [np.empty((len(thresholds), 0), bool)]

    def add(self, boxes: Tensor, scores: Tensor, labels: Tensor, true_boxes: Tensor, true_labels: Tensor) -> None:
        """One scene's detections and truth. Either may be empty."""
        order = scores.argsort(descending=True, stable=True)
        found, true = labels[order].cpu().numpy(), true_labels.cpu().numpy()
        hits = np.zeros((len(self.thresholds), len(found)), bool)
        match, overlap = (each[order.cpu().numpy()] for each in best_matches(boxes, labels, true_boxes, true_labels))
        for row, threshold in zip(hits, self.thresholds, strict=True):
            (close,) = np.nonzero(overlap > threshold)
            row[close[np.unique(match[close], return_index=True)[1]]] = True
        self._box_counts += np.bincount(true, minlength=len(self._box_counts))
        self._scores.append(scores[order].detach().cpu().numpy())
        self._labels.append(found)
        self._hits.append(hits)

    def merge(self, other: "AveragePrecision") -> None:
        """Add the other's scenes after this one's."""
        self._box_counts += other._box_counts
        self._scores += other._scores
        self._labels += other._labels
        self._hits += other._hits

    def compute(self) -> Scores:
        scores, labels, hits = (
            np.concatenate(self._scores),
            np.concatenate(self._labels),
            np.hstack(self._hits),
        )
        ap, recall = np.full((2, len(self.thresholds), len(self._box_counts)), np.nan)
        curves = np.full((*ap.shape, len(Scores.RECALLS)), np.nan)
        for label in np.flatnonzero(self._box_counts):
            (rows,) = np.nonzero(labels == label)
            ranked = hits[:, rows[np.argsort(-scores[rows], kind="stable")]]
            precision = ranked.cumsum(1) / np.arange(1, len(rows) + 1)
            envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            ap[:, label] = (envelope * ranked).sum(1) / self._box_counts[label]
            recall[:, label] = ranked.sum(1) / self._box_counts[label]
            for curve, best, found in zip(curves[:, label], envelope, ranked.cumsum(1), strict=True):
                curve[:] = np.append(best, 0)[np.searchsorted(found / self._box_counts[label], Scores.RECALLS - 1e-9)]
        return Scores(self.thresholds, ap, recall, self._box_counts.copy(), curves)
