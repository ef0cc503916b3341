"""Hough voting and its targets."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pgdet.boxes import turn
from pgdet.models.losses import Losses, mean_loss
from pgdet.models.records import Points, Truth
from pgdet.nn import SharedMLP
from pgdet.wiring import part

_SPARE_ROWS = 1024


@part("in_channels")
class Voting(torch.nn.Module):
    """Each seed votes for the centre of its object, as in `VoteNet <https://arxiv.org/abs/1904.09664>`_.

    Args:
        in_channels: Width of the seeds, and of the votes.
        channels: Hidden widths. By default two blocks of the seeds' width.
        weight: Weight of the L1 loss on the votes of seeds that lie on objects.
    """

    def __init__(self, in_channels: int, channels: Sequence[int] | None = None, weight: float = 10.0) -> None:
        super().__init__()
        hidden = (in_channels, in_channels) if channels is None else channels
        self.mlp = SharedMLP(in_channels, hidden, 3 + in_channels, bias=True)
        self.out_channels, self.weight = in_channels, float(weight)

    def forward(self, seeds: Points, x: Tensor) -> Points:
        """The MLP reads ``x``, and its output is added to the seeds' positions and features."""
        offset, residual = self.mlp(x).split([3, self.out_channels], dim=1)
        x = torch.nn.functional.normalize(seeds.x + residual, dim=1)
        return Points(seeds.pos + offset, x, seeds.batch, seeds.index)

    def loss(self, votes: Points, truth: Truth) -> Losses:
        targets, on_object = vote_targets(votes, truth)
        errors = (votes.pos.unsqueeze(1) - targets).abs().sum(2)
        return {"vote": self.weight * mean_loss(errors.min(1).values, on_object)}


def vote_targets(votes: Points, truth: Truth) -> tuple[Tensor, Tensor]:
    """The places (N, T, 3) that each seed may vote for, and whether (N,) it lies on an object, so that they count.

    With instance labels (ScanNet) a seed votes for the middle of its object's points. Without them
    (SUN RGB-D) it may vote for the centre of the first, second or last box that holds it.
    """
    if len(truth.boxes) == 0:
        return votes.pos.new_zeros(len(votes.pos), 1, 3), torch.zeros_like(votes.index, dtype=torch.bool)
    if truth.owner is not None:
        owner = truth.owner[votes.index]
        return _object_middles(truth.pos, truth.owner, truth.boxes)[owner].unsqueeze(1), owner >= 0

    rows, inside = truth.holders(votes)
    rank = inside.cumsum(1)
    holders = rank[:, -1:]
    first = holders.clamp(max=1)
    wanted = torch.cat([first, holders.clamp(max=2), torch.where(holders > 2, holders, first)], dim=1)
    return truth.boxes[rows.gather(1, torch.searchsorted(rank, wanted)), :3], inside.any(1)


def _object_middles(pos: Tensor, owner: Tensor, boxes: Tensor) -> Tensor:
    """The middle of each object's points, along the axes of its box."""
    yaw, count = boxes[:, 6], len(boxes)
    local = turn(pos, -yaw[owner])
    # The other points go to many spare rows, since a GPU's threads would queue for a single one.
    row = owner.where(owner >= 0, count + torch.arange(len(pos), device=pos.device) % _SPARE_ROWS)
    low, high = (scatter(local, row, dim_size=count + _SPARE_ROWS, reduce=reduce)[:count] for reduce in ("min", "max"))
    return turn((low + high) / 2, yaw)
