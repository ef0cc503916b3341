"""PointNet++'s feature propagation."""

from collections.abc import Sequence
from typing import Final

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import scatter

from pgdet import ops
from pgdet.errors import require_choice
from pgdet.nn.mlp import SharedMLP, may_be_folded
from pgdet.ops import fused
from pgdet.ops.ragged import group_ptr


class FeaturePropagation(MessagePassing):
    r"""Feature propagation from `PointNet++ <https://arxiv.org/abs/1706.02413>`_, in VoteNet's form:

    .. math::
        \mathbf{x}'_i = \mathrm{MLP}\Big(\Big[\sum_{j \in \mathcal{N}_3(i)} w_{ij} \mathbf{x}_j \,;\,
        \mathbf{s}_i\Big]\Big), \qquad w_{ij} \propto 1 / (\lVert \mathbf{p}_j - \mathbf{q}_i \rVert + 10^{-8})

    over the three nearest sources. The weights sum to 1 and pass no gradient.

    Args:
        in_channels: Width of ``x``.
        skip_channels: Width of ``skip``, the targets' own features :math:`\mathbf{s}`, which may be 0.
        channels: Width after each block of the MLP.
        bias: Whether the linear layers have one.
        power: With 2 the weights are PointNet++'s own, :math:`1 / \max(d^2, 10^{-10})`.

    Shapes:
        ``x`` (N, in_channels), ``pos`` (N, 3), ``skip`` (M, skip_channels) or ``None``, ``targets`` (M, 3),
        ``batch`` (N,) and ``target_batch`` (M,) to (M, channels[-1]).
    """

    SUPPORTS_FUSED_EDGE_INDEX: Final[bool] = True

    def __init__(
        self, in_channels: int, skip_channels: int, channels: Sequence[int], bias: bool = False, power: int = 1
    ) -> None:
        super().__init__(aggr="sum")
        require_choice("power", power, (1, 2))
        self.power = power
        self.mlp = SharedMLP(in_channels + skip_channels, channels, bias=bias)
        self.in_channels, self.out_channels = in_channels, self.mlp.out_channels

    def forward(
        self,
        x: Tensor,
        pos: Tensor,
        skip: Tensor | None,
        targets: Tensor,
        batch: Tensor | None = None,
        target_batch: Tensor | None = None,
    ) -> Tensor:
        edge_index = ops.knn(pos, targets, 3, batch, target_batch)
        source, target = edge_index
        offsets = pos.detach().index_select(0, source) - targets.detach().index_select(0, target)
        nearness = 1 / (offsets.norm(dim=1) + 1e-8 if self.power == 1 else offsets.square().sum(1).clamp(min=1e-10))
        weight = (nearness / scatter(nearness, target, dim_size=len(targets))[target]).to(x.dtype)
        skip = x.new_empty(len(targets), 0) if skip is None else skip
        fits = len(source) == 3 * len(targets) == 3 * len(skip) > 0 and len(x) == len(pos)
        if fits and may_be_folded(self.mlp, x, skip):
            return fused.interpolate_points(self.mlp.folded(), x, source.view(-1, 3), weight.view(-1, 3), skip)
        size = len(pos), len(targets)
        edge_index = EdgeIndex(edge_index, sparse_size=size, sort_order="col")
        # propagate_type: (x: Tensor, weight: Tensor, target_count: int)
        out = self.propagate(edge_index, x=x, weight=weight, target_count=len(targets), size=size)
        return self.mlp(torch.cat([out, skip], dim=1) if skip.size(1) else out)

    def message(self, x_j: Tensor, weight: Tensor) -> Tensor:
        return weight.unsqueeze(1) * x_j

    def message_and_aggregate(self, edge_index: EdgeIndex, x: Tensor, weight: Tensor, target_count: int) -> Tensor:
        source, target = edge_index.as_tensor()
        starts = group_ptr(target, target_count)[:-1]
        return torch.nn.functional.embedding_bag(source, x, starts, mode="sum", per_sample_weights=weight)
