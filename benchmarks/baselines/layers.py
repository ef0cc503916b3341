"""The layers as public code has them."""

import copy
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import PointNetConv

from pgdet import ops
from pgdet.nn import SetAbstraction, SharedMLP
from pgdet.nn.ray_grouping import Anchors
from pgdet.ops.ragged import group_ptr


def plain(mlp: SharedMLP) -> torch.nn.Sequential:
    layers: list[torch.nn.Module] = []
    for block in mlp:
        norm = torch.nn.BatchNorm1d(block.norm.num_features, block.norm.eps)
        norm.load_state_dict(block.norm.state_dict())
        layers += [block.linear, norm, torch.nn.ReLU(inplace=True)]
    return torch.nn.Sequential(*layers, *([mlp.output] if mlp.output else []))


class _Abstraction(torch.nn.Module):
    def __init__(self, layer: SetAbstraction) -> None:
        super().__init__()
        self.radius, self.limit, self.unit = layer.radius, layer.limit, layer.offset_unit

    def forward(
        self, x: Tensor, pos: Tensor, centers: Tensor, batch: Tensor, center_batch: Tensor, edges: Tensor | None = None
    ) -> Tensor:
        edges = ops.ball_query(pos, centers, self.radius, self.limit, batch, center_batch) if edges is None else edges
        return self.pool(x, pos / self.unit, centers / self.unit, edges)

    def pool(self, x: Tensor, pos: Tensor, centers: Tensor, edges: Tensor) -> Tensor:
        raise NotImplementedError


class EdgeAbstraction(_Abstraction):
    """PyG's ``PointNetConv``."""

    def __init__(self, layer: SetAbstraction) -> None:
        super().__init__(layer)
        mlp = plain(layer.mlp)
        mlp[0].weight = torch.nn.Parameter(mlp.get_parameter("0.weight").roll(-3, 1))  # PyG puts the offset last.
        state = copy.deepcopy(mlp.state_dict())
        self.conv = PointNetConv(mlp, add_self_loops=False)
        mlp.load_state_dict(state)  # PointNetConv has reset it.

    def pool(self, x: Tensor, pos: Tensor, centers: Tensor, edges: Tensor) -> Tensor:
        return self.conv((x, None), (pos, centers), edges)


class DenseAbstraction(_Abstraction):
    """Balls padded to their limit, and 1 x 1 convolutions on channels-last memory: the fastest of torch's forms."""

    def __init__(self, layer: SetAbstraction) -> None:
        super().__init__(layer)
        self.mlp = torch.nn.Sequential()
        for block in layer.mlp:
            linear = block.linear
            conv = torch.nn.Conv2d(linear.in_features, linear.out_features, 1, bias=linear.bias is not None)
            conv.load_state_dict(linear.state_dict() | {"weight": linear.weight[..., None, None]})
            norm = torch.nn.BatchNorm2d(conv.out_channels, block.norm.eps)
            norm.load_state_dict(block.norm.state_dict())
            self.mlp.extend([conv, norm, torch.nn.ReLU(inplace=True)])

    def pool(self, x: Tensor, pos: Tensor, centers: Tensor, edges: Tensor) -> Tensor:
        ptr, places = group_ptr(edges[1], len(centers)).unsqueeze(1), torch.arange(self.limit, device=x.device)
        sizes = ptr.diff(dim=0)
        rows = torch.cat([edges[0], places[:1]])[ptr[:-1] + places * (places < sizes)]
        features = x.index_select(0, rows.flatten()).view(*rows.shape, x.size(1))
        slots = torch.cat([pos[rows] - centers.unsqueeze(1), features], dim=2)
        hidden = self.mlp(slots.unsqueeze(0).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[0]
        return (hidden.max(1).values if hidden.requires_grad else hidden.amax(1)) * (sizes > 0)


class Clusters(torch.nn.Module):
    def __init__(self, abstraction: torch.nn.Module, count: int) -> None:
        super().__init__()
        self.abstraction, self.count = abstraction, count

    def forward(self, x: Tensor, pos: Tensor, batch: Tensor, sample_pos: Tensor) -> tuple[Tensor, Tensor]:
        rows = ops.fps(sample_pos, self.count, batch)
        return self.abstraction(x, pos, pos[rows], batch, batch[rows]), rows


class AllAnchors(torch.nn.Module):
    """As in RBGNet's code, each anchor has a row, with a copy of its cluster's features."""

    def __init__(self, pooling: Any) -> None:
        super().__init__()
        self.abstraction, self.mask = pooling.abstraction, pooling.mask
        self.along, self.across = pooling.along, pooling.across

    def forward(
        self, x: Tensor, anchors: Tensor, batch: Tensor, support_x: Tensor, support_pos: Tensor, support_batch: Tensor
    ) -> Anchors:
        shape, flat, layer = anchors.shape[:3], anchors.flatten(0, 2), self.abstraction
        flat_batch = batch.repeat_interleave(shape[1] * shape[2])
        edges = ops.ball_query(support_pos, flat, layer.radius, layer.limit, support_batch, flat_batch)
        features = layer(support_x, support_pos, flat, support_batch, flat_batch, edges)
        logits = self.mask(torch.cat([x.repeat_interleave(shape[1] * shape[2], dim=0), features], dim=1))
        per_ray = self.along((features * (logits[:, 1:] > logits[:, :1])).view(shape[0] * shape[1], -1))
        hit = torch.zeros_like(flat_batch, dtype=torch.bool).index_fill_(0, edges[1], True)
        return Anchors(anchors, hit.view(shape), logits.view(*shape, 2), self.across(per_ray.view(len(x), -1)))
