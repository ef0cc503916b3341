"""PointNet++'s set abstraction."""

from collections.abc import Sequence
from typing import Final

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing

from pgdet import ops
from pgdet.errors import InputError, require_choice, require_count, require_positive
from pgdet.nn.mlp import SharedMLP
from pgdet.ops import fused
from pgdet.ops.fused_linear import linear
from pgdet.ops.ragged import group_sizes, require_sorted_edges


class SetAbstraction(MessagePassing):
    r"""Set abstraction from `PointNet++ <https://arxiv.org/abs/1706.02413>`_, in VoteNet's form:

    .. math::
        \mathbf{x}'_i = \max_{j \in \mathcal{B}(i)}
        \mathrm{MLP}\left([(\mathbf{p}_j - \mathbf{c}_i) / r \,;\, \mathbf{x}_j]\right)

    The ball :math:`\mathcal{B}(i)` holds the first ``limit`` points, by index, within ``radius`` of centre
    :math:`i`. An empty ball gives zeros. The authors pad each ball to ``limit`` with its first point; here
    only real edges are computed, and batch norm counts the first one for the padding.

    Args:
        in_channels: Width of ``x``, which may be 0.
        channels: Width after each block of the MLP.
        radius: Radius :math:`r` of the balls.
        limit: The most points in a ball.
        normalize_offsets: Whether offsets are divided by :math:`r`.
        bias: Whether the linear layers have one.

    Shapes:
        ``x`` (N, in_channels) or ``None``, ``pos`` (N, 3), ``centers`` (M, 3), ``batch`` (N,) and
        ``center_batch`` (M,) to (M, channels[-1]). An ``edge_index`` from :func:`pgdet.ops.ball_query` spares the
        search.
    """

    SUPPORTS_FUSED_EDGE_INDEX: Final[bool] = True

    def __init__(
        self,
        in_channels: int,
        channels: Sequence[int],
        radius: float,
        limit: int,
        normalize_offsets: bool = True,
        bias: bool = False,
    ) -> None:
        super().__init__(aggr="max")
        require_positive(type(self).__name__, radius=radius)
        require_count(type(self).__name__, limit=limit)
        require_choice("normalize_offsets", normalize_offsets, (True, False))
        self.mlp = SharedMLP(3 + in_channels, channels, bias=bias)
        self.in_channels, self.out_channels = in_channels, self.mlp.out_channels
        self.radius, self.limit = radius, limit
        self.offset_unit = radius if normalize_offsets else 1.0

    def forward(
        self,
        x: Tensor | None,
        pos: Tensor,
        centers: Tensor,
        batch: Tensor | None = None,
        center_batch: Tensor | None = None,
        edge_index: Tensor | None = None,
    ) -> Tensor:
        x = pos.new_empty(len(pos), 0) if x is None else x
        if x.shape != (len(pos), self.in_channels) or pos.shape[1:] != (3,) or centers.shape[1:] != (3,):
            shapes = ", ".join(str(tuple(each.shape)) for each in (x, pos, centers))
            raise InputError(
                f"x, pos and centers must be (N, {self.in_channels} channels), (N, 3) and (M, 3), not {shapes}"
            )
        if edge_index is None:
            edge_index = ops.ball_query(pos, centers, self.radius, self.limit, batch, center_batch)
        elif edge_index.is_cpu and edge_index.numel():
            require_sorted_edges(edge_index, len(pos), len(centers))
        size = len(pos), len(centers)
        if edge_index.numel() and self._fuses(x, pos, centers):
            edge_index = EdgeIndex(edge_index, sparse_size=size, sort_order="col")  # This makes PyG fuse.
        # propagate_type: (x: Tensor, pos: Tensor, centers: Tensor)
        return self.propagate(edge_index, x=x, pos=pos, centers=centers, size=size)

    def _fuses(self, *inputs: Tensor) -> bool:
        hooked = self._message_forward_hooks or self._message_forward_pre_hooks or self._aggregate_forward_hooks
        return not hooked and (self.mlp.fuses_inference(*inputs) or self.mlp.fuses_training(*inputs))

    def message(self, x: Tensor, pos: Tensor, centers: Tensor, edge_index_j: Tensor, edge_index_i: Tensor) -> Tensor:
        (first, *others), repeats = self.mlp, self._slots(edge_index_i, len(centers))
        offsets = self._offsets(pos, centers, edge_index_j, edge_index_i)
        if first.is_plain() and self._takes_features_once(x, offsets):
            on_offsets, on_features = first.linear.weight.split([3, self.in_channels], dim=1)
            hidden = torch.nn.functional.linear(x, on_features, first.linear.bias).index_select(0, edge_index_j)
            hidden = first.activate(hidden.addmm_(offsets.to(hidden.dtype), on_offsets.T.to(hidden.dtype)), repeats)
        else:
            hidden = first(torch.cat([offsets, x.index_select(0, edge_index_j)], dim=1), repeats)
        for block in others:
            hidden = block(hidden, repeats)
        return hidden

    def message_and_aggregate(self, edge_index: EdgeIndex, x: Tensor, pos: Tensor, centers: Tensor) -> Tensor:
        edges = edge_index.as_tensor()
        if self.mlp.fuses_training(x):
            hidden = self._fused_first_linear(x, self._offsets(pos, centers, edges[0], edges[1]), edges[0])
            return self.mlp.train_and_pool(hidden, self._slots(edges[1], len(centers)), edges[1], len(centers))
        first, *others = self.mlp.folded()
        weight = first.weight.copy()
        weight[:, :3] /= self.offset_unit
        return fused.pool_edges([first._replace(weight=weight), *others], x, pos, centers, edges)

    def _offsets(self, pos: Tensor, centers: Tensor, point: Tensor, center: Tensor) -> Tensor:
        offsets = (pos.index_select(0, point) - centers.index_select(0, center)) / self.offset_unit
        return offsets.to(next(self.mlp.parameters()).dtype)

    def _takes_features_once(self, x: Tensor, offsets: Tensor) -> bool:
        """The first layer is linear in them, so their part can be taken for each point, and not for each edge."""
        return len(x) < len(offsets) and self.in_channels >= fused.WIDE_FEATURES

    def _fused_first_linear(self, x: Tensor, offsets: Tensor, point: Tensor) -> Tensor:
        layer = next(iter(self.mlp)).linear
        if not self._takes_features_once(x, offsets):
            return linear(torch.cat([offsets, x.index_select(0, point)], dim=1), layer.weight, layer.bias, compact=True)
        on_offsets, on_features = layer.weight.split([3, self.in_channels], dim=1)
        return linear(offsets, on_offsets, None, linear(x, on_features, layer.bias), point, compact=True)

    def _slots(self, center: Tensor, center_count: int) -> Tensor:
        """How many slots of its padded ball each edge fills."""
        sizes = group_sizes(center, center_count)
        opens_ball = center.diff(prepend=center.new_full((1,), -1)) > 0
        return 1 + opens_ball * (self.limit - sizes[center])

    def __repr__(self) -> str:
        widths = f"{self.in_channels}, {self.out_channels}"
        return f"{type(self).__name__}({widths}, radius={self.radius}, limit={self.limit})"
