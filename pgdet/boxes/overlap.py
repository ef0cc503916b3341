"""Exact overlap of yawed boxes."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from pgdet.boxes.geometry import as_boxes
from pgdet.ops.kernels.jit import as_array, inlined, kernel


def iou(a: Tensor | ArrayLike, b: Tensor | ArrayLike) -> Tensor:
    """Intersection over union of each box of ``a`` (A, 7) with each of ``b`` (B, 7), as (A, B).

    It is computed in float64 and has no gradient. A box with a size of 0 or less overlaps nothing.
    """
    a, b = as_boxes(a), as_boxes(b)
    table = _iou_table(as_array(a, torch.float64), as_array(b, torch.float64))
    return torch.from_numpy(table).to(a.device, torch.promote_types(a.dtype, b.dtype))


def best_matches(a: Tensor, labels: Tensor, b: Tensor, b_labels: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """For each box of ``a``, the first row of ``b`` with its label that it overlaps most, and their IoU, or 0."""
    boxes, others = (as_array(as_boxes(each), torch.float64) for each in (a, b))
    return _best_matches(boxes, as_array(labels, torch.long), others, as_array(b_labels, torch.long))


def aligned_iou(a: Tensor, b: Tensor) -> Tensor:
    """Differentiable IoU of each box of ``a`` (K, 6+) with the same row of ``b``, both taken at yaw 0."""
    size_a, size_b = a[:, 3:6].clamp(min=0), b[:, 3:6].clamp(min=0)
    low = torch.maximum(a[:, :3] - size_a / 2, b[:, :3] - size_b / 2)
    high = torch.minimum(a[:, :3] + size_a / 2, b[:, :3] + size_b / 2)
    x, y, z = torch.stack([(high - low).clamp(min=0), size_a, size_b]).unbind(2)
    common, own_a, own_b = x * y * z  # The gradient of `prod` would wait for the device.
    return common / (own_a + own_b - common).clamp(min=1e-6)


@inlined
def volume(box: np.ndarray) -> float:
    return box[3] * box[4] * box[5]


@inlined
def polygon_buffers() -> np.ndarray:
    """Room for :func:`common_volume`. Each of its four cuts at most doubles the corners, whatever the rounding."""
    return np.empty((2, 64, 2))


@inlined
def common_volume(a: np.ndarray, b: np.ndarray, buffers: np.ndarray) -> float:
    height = min(a[5], b[5], (a[5] + b[5]) / 2 - abs(a[2] - b[2]))
    dx, dy = b[0] - a[0], b[1] - a[1]
    if not (height > 0 and min(a[3], a[4], b[3], b[4]) > 0):
        return 0.0
    if max(abs(dx), abs(dy)) > (a[3] + a[4] + b[3] + b[4]) / 2:
        return 0.0
    if a[6] == 0 and b[6] == 0:
        length = min(a[3], b[3], (a[3] + b[3]) / 2 - abs(dx))
        width = min(a[4], b[4], (a[4] + b[4]) / 2 - abs(dy))
        return max(length, 0.0) * max(width, 0.0) * height
    return min(_common_area(a, b, buffers) * height, volume(a), volume(b))


@kernel
def _common_area(a: np.ndarray, b: np.ndarray, buffers: np.ndarray) -> float:
    """Cut b's footprint with a's sides in a's own frame. There a cut needs no intersection of two lines,
    so edges that coincide, and boxes far from the origin, are no special cases."""
    polygon, cut = buffers[0], buffers[1]
    dx, dy = b[0] - a[0], b[1] - a[1]
    x, y = dx * math.cos(a[6]) + dy * math.sin(a[6]), dy * math.cos(a[6]) - dx * math.sin(a[6])
    cos, sin = math.cos(b[6] - a[6]), math.sin(b[6] - a[6])
    for corner, (along, across) in enumerate(((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))):
        polygon[corner, 0] = x + along * b[3] * cos - across * b[4] * sin
        polygon[corner, 1] = y + along * b[3] * sin + across * b[4] * cos

    count = 4
    for axis, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
        kept = 0
        for corner in range(count):
            before = corner - 1 if corner else count - 1
            depth = a[3 + axis] / 2 - sign * polygon[corner, axis]
            depth_before = a[3 + axis] / 2 - sign * polygon[before, axis]
            if (depth >= 0) != (depth_before >= 0):
                share = depth_before / (depth_before - depth)
                for column in range(2):
                    start = polygon[before, column]
                    cut[kept, column] = start + share * (polygon[corner, column] - start)
                kept += 1
            if depth >= 0:
                cut[kept, 0], cut[kept, 1] = polygon[corner, 0], polygon[corner, 1]
                kept += 1
        polygon, cut, count = cut, polygon, kept

    twice_area = 0.0
    for corner in range(count):
        before = corner - 1 if corner else count - 1
        twice_area += polygon[before, 0] * polygon[corner, 1] - polygon[corner, 0] * polygon[before, 1]
    return max(twice_area / 2, 0.0)


@kernel
def _iou_table(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    table, buffers = np.empty((len(a), len(b))), polygon_buffers()
    for i in range(len(a)):
        for j in range(len(b)):
            table[i, j] = _iou(a[i], b[j], buffers)
    return table


@kernel
def _best_matches(
    a: np.ndarray, labels: np.ndarray, b: np.ndarray, b_labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows, best, buffers = np.zeros(len(a), np.int64), np.zeros(len(a)), polygon_buffers()
    for i in range(len(a)):
        for j in range(len(b)):
            overlap = _iou(a[i], b[j], buffers) if labels[i] == b_labels[j] else 0.0
            if overlap > best[i]:
                rows[i], best[i] = j, overlap
    return rows, best


@inlined
def _iou(a: np.ndarray, b: np.ndarray, buffers: np.ndarray) -> float:
    common = common_volume(a, b, buffers)
    return min(common / (volume(a) + volume(b) - common), 1.0) if common else 0.0
