"""Point and voxel accuracy by the rules of PointNet++'s ScanNet evaluation."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from torch import Tensor

VOXEL_SIZE = 0.02


@dataclasses.dataclass(frozen=True)
class LabelScores:
    """Confusion matrices of true by predicted class. Class 0, "unannotated", may be predicted but is not scored."""

    points: np.ndarray
    voxels: np.ndarray
    calibration: Sequence[float] | None  # a weight for each class from 1

    counted = "voxels"

    @property
    def counts(self) -> np.ndarray:
        return self.voxels.sum(1)

    def headline(self) -> dict[str, float]:
        """Means run over the classes that occur."""
        present, by_class = self.counts > 0, self.by_class()
        figures = {
            "point accuracy": self.points.trace() / self.points.sum(),
            "voxel accuracy": self.voxels.trace() / self.voxels.sum(),
            "point mIoU": _iou(self.points)[self.points.any(1)].mean(),
            "voxel mIoU": by_class["IoU"][present].mean(),
        }
        if self.calibration is not None:
            weights = np.append(0, self.calibration)[present]
            figures["calibrated voxel accuracy"] = np.average(by_class["accuracy"][present], weights=weights)
        return figures

    def by_class(self) -> dict[str, np.ndarray]:
        return {"accuracy": self.voxels.diagonal() / self.counts.clip(min=1), "IoU": _iou(self.voxels)}


class LabelAccuracy:
    """Collects tiles one at a time. A voxel of 2 cm takes its label and its prediction from its first point."""

    def __init__(self, class_count: int, calibration: Sequence[float] | None = None) -> None:
        self.calibration = calibration
        self._points, self._voxels = np.zeros((2, class_count, class_count), np.int64)

    def add(self, pos: Tensor, predicted: Tensor, true: Tensor) -> None:
        cells = np.ceil(((pos - pos.amin(0)) / VOXEL_SIZE).numpy()).astype(np.int64)
        _, firsts = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(0) + 1), return_index=True)
        for matrix, rows in (self._points, slice(None)), (self._voxels, firsts):
            np.add.at(matrix, (true.numpy()[rows], predicted.numpy()[rows]), 1)
            matrix[0] = 0

    def merge(self, other: "LabelAccuracy") -> None:
        self._points += other._points
        self._voxels += other._voxels

    def compute(self) -> LabelScores:
        return LabelScores(self._points.copy(), self._voxels.copy(), self.calibration)


def _iou(confusion: np.ndarray) -> np.ndarray:
    return confusion.diagonal() / (confusion.sum(0) + confusion.sum(1) - confusion.diagonal()).clip(min=1)
