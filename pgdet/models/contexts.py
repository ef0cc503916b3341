"""The context layers as gin parts. Any that maps ``(x, batch)`` to features of the same width fits a level, the
seeds or the proposals."""

from collections.abc import Callable, Sequence

import gin
import torch
from torch import Tensor

from pgdet import nn
from pgdet.wiring import part, register_layer

Context = Callable[[int], torch.nn.Module]  # Makes one for a width.

register_layer(nn.CGNL, "channels")
register_layer(nn.GroupContextualEncoding, "channels")
register_layer(nn.GlobalSceneContext, "channels", "cluster_channels", "seed_channels")


@part("channels")
class InSeries(torch.nn.ModuleList):
    """Several contexts, each with weights of its own, one after the other."""

    def __init__(self, channels: int, contexts: Sequence[Context] = gin.REQUIRED) -> None:
        super().__init__(make(channels) for make in contexts)

    def forward(self, x: Tensor, batch: Tensor) -> Tensor:
        for context in self:
            x = context(x, batch)
        return x
