"""Compact generalised non-local attention."""

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pgdet.errors import InputError, require_count


class CGNL(torch.nn.Module):
    r"""The `CGNL <https://arxiv.org/abs/1810.13125>`_ block as `MLCVNet <https://arxiv.org/abs/2004.05679>`_ uses it.

    With three linear maps :math:`T, P, V` of the input to half its width, each cut into ``groups``:

    .. math::
        a_g = \sum_{\text{scene}} P_g \odot V_g, \qquad X' = X + \mathrm{GroupNorm}([\, a_g T_g W_g \,]_g)

    Each group has one scalar :math:`a_g` for each scene, so the cost is linear in the points. The norm's
    statistics also run over a scene.

    Shapes:
        ``x`` (N, channels) and ``batch`` (N,) to (N, channels).
    """

    def __init__(self, channels: int, groups: int = 4) -> None:
        super().__init__()
        require_count("CGNL", groups=groups)
        if channels % (2 * groups):
            raise InputError(f"CGNL.groups = {groups} must divide half of the width {channels}")
        self.groups = groups
        self.t, self.p, self.v = (torch.nn.Linear(channels, channels // 2, bias=False) for _ in range(3))
        self.z = torch.nn.Linear(channels // 2 // groups, channels, bias=False)  # Each group has its own rows.
        self.norm = torch.nn.GroupNorm(groups, channels)

    def forward(self, x: Tensor, batch: Tensor | None = None) -> Tensor:
        batch = x.new_zeros(len(x), dtype=torch.long) if batch is None else batch
        t, p, v = (layer(x).unflatten(1, (self.groups, -1)) for layer in (self.t, self.p, self.v))
        z = torch.einsum("ngi,goi->ngo", t, self.z.weight.unflatten(0, (self.groups, -1)))

        def over_scene(values: Tensor, reduce: str) -> Tensor:
            return scatter(values, batch, reduce=reduce)[batch].unsqueeze(2)

        # The sum is unscaled and would overflow in half precision.
        z, p, v = (each.to(self.norm.weight.dtype) for each in (z, p, v))
        a = over_scene((p * v).sum(2), "sum")
        z = z - over_scene(z.mean(2), "mean")
        # The factor is the same throughout a group, so it can be applied to the statistics in place of the rows.
        scale = a * (a.square() * over_scene(z.square().mean(2), "mean") + self.norm.eps).rsqrt()
        return torch.addcmul(x + self.norm.bias, (z * scale).flatten(1), self.norm.weight)
