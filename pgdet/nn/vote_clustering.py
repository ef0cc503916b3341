"""VoteNet's vote clustering."""

from collections.abc import Sequence

from torch import Tensor

from pgdet import ops
from pgdet.errors import require_count
from pgdet.nn.set_abstraction import SetAbstraction
from pgdet.ops.layout import layout_of


class VoteClustering(SetAbstraction):
    """Vote clustering from `VoteNet <https://arxiv.org/abs/1904.09664>`_: set abstraction of the votes,
    around ``count`` of them that farthest point sampling picks in each scene.

    Sampling looks at ``sample_pos`` if that is given (the seeds' positions, say), and else at the votes.
    The other arguments are those of :class:`SetAbstraction`.

    Shapes:
        ``x`` (N, in_channels), ``pos`` (N, 3), ``batch`` (N,) and ``sample_pos`` (N, 3) to features
        (M, channels[-1]) and the (M,) rows of the votes at the clusters' centres.
    """

    def __init__(
        self,
        in_channels: int,
        channels: Sequence[int],
        count: int,
        radius: float,
        limit: int,
        normalize_offsets: bool = True,
    ) -> None:
        super().__init__(in_channels, channels, radius, limit, normalize_offsets)
        require_count(type(self).__name__, count=count)
        self.count = count

    def forward(  # type: ignore[override]
        self, x: Tensor, pos: Tensor, batch: Tensor | None = None, sample_pos: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        rows = ops.fps(pos if sample_pos is None else sample_pos, self.count, batch)
        center_batch = None if batch is None else layout_of(pos, batch).at_most(self.count).batch()
        return super().forward(x, pos, pos[rows], batch, center_batch), rows
