"""Corners, hulls and turns."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from pgdet.errors import InputError

# The bottom face counter-clockwise, then the top face above it.
_UNIT_CORNERS = [(x, y, z) for z in (-0.5, 0.5) for x, y in ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))]


class Found(NamedTuple):
    """Detections."""

    boxes: Tensor  # (K, 7)
    scores: Tensor  # (K,)
    labels: Tensor  # (K,)


def as_boxes(boxes: Tensor | ArrayLike) -> Tensor:
    """``boxes`` as a floating-point tensor of shape (K, 7), where K may be 0."""
    tensor = boxes if isinstance(boxes, Tensor) else torch.from_numpy(np.array(boxes))
    if tensor.dim() != 2 or tensor.size(1) != 7:
        raise InputError(f"boxes must have shape (K, 7), not {tuple(tensor.shape)}")
    return tensor if tensor.is_floating_point() else tensor.double()


def turn(vectors: Tensor, yaw: Tensor) -> Tensor:
    """``vectors`` (..., 3) turned counter-clockwise about +z by ``yaw``, which broadcasts to (...)."""
    x, y, z = vectors.unbind(-1)
    cos, sin = yaw.cos(), yaw.sin()
    return torch.stack(torch.broadcast_tensors(x * cos - y * sin, x * sin + y * cos, z), dim=-1)


def wrap_angle(angle: Tensor) -> Tensor:
    """The same angle in [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


def corners(boxes: Tensor | ArrayLike) -> Tensor:
    """(K, 8, 3) corners: the bottom face counter-clockwise from the rear right, then the top face."""
    boxes = as_boxes(boxes).unsqueeze(1)
    return boxes[..., :3] + turn(boxes.new_tensor(_UNIT_CORNERS) * boxes[..., 3:6], boxes[..., 6])


def hulls(boxes: Tensor | ArrayLike) -> Tensor:
    """The smallest boxes of yaw 0 around the given ones, (K, 7)."""
    x, y, z, length, width, height, yaw = as_boxes(boxes).unbind(1)
    cos, sin = yaw.cos().abs(), yaw.sin().abs()
    sizes = length * cos + width * sin, length * sin + width * cos, height
    return torch.stack([x, y, z, *sizes, torch.zeros_like(yaw)], dim=1)
