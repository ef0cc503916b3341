"""From votes to clusters."""

from collections.abc import Sequence

import torch

from pgdet.errors import InputError, require_choice
from pgdet.models.records import Points
from pgdet.nn import VoteClustering
from pgdet.wiring import part


@part("in_channels")
class Clustering(torch.nn.Module):
    """:class:`pgdet.nn.VoteClustering` as a stage of the detector.

    Training spreads the clusters evenly over the votes. Evaluation spreads them over what
    ``evaluation_sampling`` names: the ``"seeds"``, as behind VoteNet's published figures, or the ``"votes"``.
    """

    def __init__(
        self,
        in_channels: int,
        count: int = 256,
        radius: float = 0.3,
        limit: int = 16,
        channels: Sequence[int] = (128, 128, 128),
        normalize_offsets: bool = True,
        evaluation_sampling: str = "seeds",
    ) -> None:
        super().__init__()
        require_choice("Clustering.evaluation_sampling", evaluation_sampling, ("seeds", "votes"))
        self.evaluation_sampling = evaluation_sampling
        self.layer = VoteClustering(in_channels, channels, count, radius, limit, normalize_offsets)
        self.out_channels = self.layer.out_channels

    def forward(self, votes: Points, seeds: Points) -> Points:
        if not votes.pos.detach().sum().isfinite():
            raise InputError("the network has diverged: its votes hold NaN or infinity")
        sampled = seeds if self.evaluation_sampling == "seeds" and not self.training else votes
        x, rows = self.layer(votes.x, votes.pos, votes.batch, sampled.pos)
        return votes.select(rows, x, votes.layout.at_most(self.layer.count).batch())
