"""MLCVNet's global scene context."""

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pgdet.errors import require_choice
from pgdet.ops.layout import layout_pair


class GlobalSceneContext(torch.nn.Module):
    r"""Global scene context from `MLCVNet <https://arxiv.org/abs/2004.05679>`_.

    :math:`\mathbf{s}` and :math:`\mathbf{q}` are the channel-wise maxima of a scene's seeds and of its clusters, both
    from before any other context. The ``form`` is one of

    - ``"gate"``, as released: :math:`\mathbf{x}_i \odot |\mathbf{u}_i| / (1 + |\mathbf{u}_i|)` with
      :math:`\mathbf{u}_i = W [\mathbf{s} ; \mathbf{q} ; \mathbf{x}_i] + b`;
    - ``"add"``, the papers' Eq. 3: :math:`\mathbf{x}_i + W [\mathbf{q} ; \mathbf{s}] + b`;
    - ``"multiply"``, their text: :math:`\mathbf{x}_i \odot (W [\mathbf{q} ; \mathbf{s}] + b)`.

    Shapes:
        ``x`` (P, channels), ``clusters`` (P, cluster_channels), ``seeds`` (N, seed_channels), ``batch`` (P,) and
        ``seed_batch`` (N,) to (P, channels).
    """

    def __init__(self, channels: int, cluster_channels: int, seed_channels: int, form: str = "gate") -> None:
        super().__init__()
        require_choice("GlobalSceneContext.form", form, ("gate", "add", "multiply"))
        self.form = form
        self.linear = torch.nn.Linear(seed_channels + cluster_channels + channels * (form == "gate"), channels)

    def forward(
        self, x: Tensor, clusters: Tensor, seeds: Tensor, batch: Tensor | None = None, seed_batch: Tensor | None = None
    ) -> Tensor:
        layout, seed_layout = layout_pair(x, seeds, batch, seed_batch)
        batch = layout.batch()
        q = scatter(clusters, batch, dim_size=len(layout), reduce="max")[batch]
        s = scatter(seeds, seed_layout.batch(), dim_size=len(layout), reduce="max")[batch]
        if self.form == "gate":
            u = self.linear(torch.cat([s, q, x], dim=1)).abs()
            return x * u / (1 + u)
        context = self.linear(torch.cat([q, s], dim=1))
        return x + context if self.form == "add" else x * context
