"""RBGNet's foreground-biased sampling."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pgdet import ops
from pgdet.errors import InputError, require_choice, require_count
from pgdet.nn.mlp import SharedMLP
from pgdet.ops.layout import Layout, layout_of
from pgdet.ops.ragged import rank_in_group


class ForegroundSampling(torch.nn.Module):
    """Foreground-biased sampling from `RBGNet <https://arxiv.org/abs/2204.02251>`_.

    An MLP scores each point. A scene's ``foreground`` best points form its foreground, and farthest point sampling
    runs on those and on the rest apart. No gradient passes the choice: the logits need a loss of their own.

    Args:
        in_channels: Width of ``x``.
        channels: Hidden widths of the MLP.
        foreground: The paper's kappa.
        foreground_centers: How many to sample from the foreground. They come first in the result.
        background_centers: How many from the rest.
        use_positions: Whether the MLP sees ``[x ; pos]``, as in the paper, or ``x`` alone, as released.

    Shapes:
        ``x`` (N, in_channels), ``pos`` (N, 3) and ``batch`` (N,) to the (M,) rows picked and (N, 2) logits, of which
        the second is the foreground's.
    """

    def __init__(
        self,
        in_channels: int,
        channels: Sequence[int],
        foreground: int,
        foreground_centers: int,
        background_centers: int,
        use_positions: bool = False,
    ) -> None:
        super().__init__()
        require_count("ForegroundSampling", foreground=foreground, foreground_centers=foreground_centers)
        require_count("ForegroundSampling", 0, background_centers=background_centers)
        require_choice("use_positions", use_positions, (True, False))
        if foreground_centers > foreground:
            raise InputError(
                f"foreground_centers = {foreground_centers} is more than the {foreground} foreground points"
            )
        self.mlp = SharedMLP(in_channels + 3 * use_positions, channels, 2)
        self.foreground, self.use_positions = foreground, use_positions
        self.foreground_centers, self.background_centers = foreground_centers, background_centers

    def forward(self, x: Tensor, pos: Tensor, batch: Tensor | None = None) -> tuple[Tensor, Tensor]:
        logits = self.mlp(torch.cat([x, pos], dim=1) if self.use_positions else x)
        return self._sample(logits.detach().float(), pos, layout_of(x, batch)), logits

    @torch.compiler.disable
    def _sample(self, logits: Tensor, pos: Tensor, layout: Layout) -> Tensor:
        batch, front = layout.batch(), layout.at_most(self.foreground)
        back = Layout.of_sizes((max(size - self.foreground, 0) for size in layout.sizes), pos.device)
        # The difference ranks as the probability does, and does not saturate.
        order = (logits[:, 1] - logits[:, 0]).argsort(descending=True, stable=True)
        order = order[batch[order].argsort(stable=True)]
        behind = torch.empty_like(batch).index_copy_(0, order, (rank_in_group(batch) >= self.foreground).long())
        front_rows, back_rows = behind.argsort(stable=True).split([front.rows, back.rows])

        parts = (front_rows, self.foreground_centers, front), (back_rows, self.background_centers, back)
        rows = torch.cat([rows[ops.fps(pos[rows], count, own.batch())] for rows, count, own in parts])
        return rows[batch[rows].argsort(stable=True)]
