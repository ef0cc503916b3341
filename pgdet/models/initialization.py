"""Initial weights, where a published model's differ from the layers' own."""

import torch

from pgdet.models.detector import Detector
from pgdet.nn import SharedMLP
from pgdet.wiring import part


@part("detector")
def rbgnet_initialization(detector: Detector) -> None:
    """Blocks start from N(0, 2 / fan-out) with no bias, but propagation and clustering from PyTorch's default."""
    for name, mlp in detector.named_modules():
        for block in mlp if isinstance(mlp, SharedMLP) else ():
            if name.startswith(("backbone.propagation.", "clustering.")):
                block.linear.reset_parameters()
                continue
            torch.nn.init.kaiming_normal_(block.linear.weight, mode="fan_out")
            if block.linear.bias is not None:
                torch.nn.init.zeros_(block.linear.bias)
