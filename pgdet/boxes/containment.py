"""Points in boxes. A point on a face is inside."""

import math

import numpy as np
import torch
from torch import Tensor

from pgdet.boxes.geometry import as_boxes, turn
from pgdet.ops.kernels.jit import as_array, kernel
from pgdet.ops.ragged import require_positions


def points_in_boxes(pos: Tensor, boxes: Tensor) -> Tensor:
    """Whether each point of ``pos`` (N, 3) lies in each box, as (N, K).

    ``boxes`` is (K, 7), or (N, K, 7) to give each point boxes of its own.
    """
    local = turn(pos.unsqueeze(1) - boxes[..., :3], -boxes[..., 6])
    return (local.abs() <= boxes[..., 3:6] / 2).all(-1)


def holds_points(boxes: Tensor, pos: Tensor, count: int) -> Tensor:
    """Whether each box (K, 7) holds at least ``count`` points. It stops counting there, and builds no table."""
    require_positions(pos)
    exact = torch.promote_types(pos.dtype, torch.float32)
    held = _holds(as_array(as_boxes(boxes), torch.float64), as_array(pos, exact), count)
    return torch.from_numpy(held).to(boxes.device)


@kernel
def _holds(boxes: np.ndarray, pos: np.ndarray, count: int) -> np.ndarray:
    held = np.empty(len(boxes), np.bool_)
    for row, box in enumerate(boxes):
        x, y, z, length, width, height, yaw = box
        cos, sin = math.cos(yaw), math.sin(yaw)
        found = start = 0
        while found < count and start < len(pos):
            stretch = pos[start : start + 256].reshape(-1)
            for point in range(len(stretch) // 3):  # With no exit and a known stride, this vectorises.
                dx, dy, dz = stretch[3 * point] - x, stretch[3 * point + 1] - y, stretch[3 * point + 2] - z
                along, across = dx * cos + dy * sin, dy * cos - dx * sin
                found += (abs(along) <= length / 2) & (abs(across) <= width / 2) & (abs(dz) <= height / 2)
            start += 256
        held[row] = found >= count
    return held
