"""Light, without which a cloud looks flat."""

import numpy as np
import torch
from torch import Tensor

from pgdet import ops

_NORMALS, _NEIGHBOURS = 60_000, 12
_LIGHT = torch.tensor([0.25, -0.5, 0.83])
_LOW, _HIGH = np.array([0.8, 0.8, 0.82]), np.array([0.97, 0.92, 0.82])


def shaded(pos: Tensor, color: np.ndarray | None, floor: float) -> np.ndarray:
    """(N, 3) uint8, for points in random order. Without colours of their own, higher ones are warmer."""
    some = pos[:_NORMALS]
    near = some[ops.knn(some, some, _NEIGHBOURS)[0]].view(len(some), -1, 3).double()
    near = near - near.mean(1, keepdim=True)
    facing = (torch.linalg.eigh(near.mT @ near)[1][..., 0].float() @ _LIGHT).abs()
    light = facing[ops.knn(some, pos, 1)[0]].unsqueeze(1).numpy()
    if color is not None:
        return (255 * color * (0.7 + 0.3 * light)).astype(np.uint8)
    rise = (pos[:, 2:] - floor).clamp(0, 0.8).numpy() / 0.8
    return (255 * (_LOW + (_HIGH - _LOW) * rise) * (0.45 + 0.55 * light)).astype(np.uint8)
