"""The model that gives each point a class."""

from collections.abc import Sequence

import gin
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data

from pgdet.errors import InputError, require_positive, require_share
from pgdet.models.classes import ObjectClasses
from pgdet.models.detector import Stage
from pgdet.models.losses import Losses, collect_losses, mean_loss
from pgdet.models.records import Points, Truth
from pgdet.nn import SharedMLP
from pgdet.nn.mlp import is_plain, may_be_folded
from pgdet.ops import fused
from pgdet.wiring import part


@part("classes")
class Labeller(torch.nn.Module):
    """`PointNet++ <https://arxiv.org/abs/1706.02413>`_'s point labelling, from positions alone.

    As in the authors' TensorFlow code, linear layers start from Xavier's distribution.

    Args:
        backbone: As the detector's. Its seeds must be all the input points.
        channels: The head's hidden widths.
        dropout: Before the output layer.
        norm_eps: The epsilon of every batch norm.
    """

    class_weights: Tensor

    def __init__(
        self,
        classes: ObjectClasses,
        backbone: Stage = gin.REQUIRED,
        channels: Sequence[int] = (128,),
        dropout: float = 0.5,
        norm_eps: float = 1e-3,
    ) -> None:
        super().__init__()
        require_share("Labeller", dropout=dropout)
        require_positive("Labeller", norm_eps=norm_eps)
        self.classes, self.backbone = classes, backbone(0)
        if not getattr(self.backbone, "ends_on_input", True):
            raise InputError(
                "Labeller.backbone must end on the input points: give it a propagation step for each level"
            )
        self.mlp = SharedMLP(self.backbone.out_channels, channels, bias=True)
        self.dropout, self.output = torch.nn.Dropout(dropout), torch.nn.Linear(self.mlp.out_channels, len(classes))
        self.register_buffer("class_weights", torch.ones(len(classes)))
        for module in self.modules():
            if isinstance(module, torch.nn.BatchNorm1d):
                module.eps = norm_eps
            elif isinstance(module, torch.nn.Linear):
                torch.nn.init.xavier_uniform_(module.weight)
                if module.bias is not None:
                    torch.nn.init.zeros_(module.bias)

    def forward(self, scenes: Data) -> Tensor:
        """(N, classes) logits for a block or a batch of blocks with ``pos`` (N, 3)."""
        return self._logits(self.backbone(Points.of(scenes, 0)).seeds)

    def output_rows(self) -> tuple[torch.nn.Module, list[tuple[str, str]]]:
        """As :meth:`BoxHead.output_rows`."""
        return self.output, [(name, "class") for name in self.classes.names]

    def weigh_classes(self, counts: Tensor) -> None:
        """Set the loss's class weights from how many training points each class has."""
        self.class_weights.copy_(1 / (1.2 + counts / counts.sum()).log())

    def loss(self, scenes: Data) -> Losses:
        """Weighted cross-entropy on the ``counted`` points, and the backbone's own terms."""
        features = self.backbone(Points.of(scenes, 0))
        errors = cross_entropy(self._logits(features.seeds), scenes.point_labels, self.class_weights, reduction="none")
        own = {"label": mean_loss(errors, scenes.counted)}
        return own | collect_losses([(self.backbone, features)], Truth.of(scenes))

    def _logits(self, seeds: Points) -> Tensor:
        if not self.dropout.training and is_plain(self.output) and may_be_folded(self.mlp, seeds.x):
            return fused.map_points(
                [*self.mlp.folded(), fused.Affine.plain(self.output.weight, self.output.bias)], seeds.x
            )
        return self.output(self.dropout(self.mlp(seeds.x)))
