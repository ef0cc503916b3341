"""Compact generalised non-local attention."""

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pgdet.errors import InputError, require_count
from pgdet.ops import fused
from pgdet.ops.fused_linear import linear
from pgdet.ops.layout import layout_of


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
        layout = layout_of(x, batch)
        batch = layout.batch()
        # T and the grouped map are both linear, and so are applied as one.
        z_weight, t_weight = (layer.weight.unflatten(0, (self.groups, -1)) for layer in (self.z, self.t))
        weight = torch.cat([(z_weight @ t_weight).flatten(0, 1).to(self.p.weight.dtype), self.p.weight, self.v.weight])
        fuse = (self.training or not torch.is_grad_enabled()) and len(x) and fused.applies_to(x, weight)
        maps = linear(x, weight) if fuse else x @ weight.T
        maps = maps.to(weight.dtype)  # The unscaled sum would overflow in half precision.
        z, p, v = (each.unflatten(1, (self.groups, -1)) for each in maps.split([x.size(1), *[x.size(1) // 2] * 2], 1))

        by_row = torch.stack([(p * v).sum(2), z.sum(2), torch.linalg.vector_norm(z, dim=2).square()], 2)
        sums = scatter(by_row, batch, dim_size=len(layout))
        count = layout.ptr.diff().clamp(min=1).view(-1, 1, 1) * z.size(2)
        a, (mean, mean_square) = sums[..., :1], (sums[..., 1:] / count).chunk(2, dim=2)
        # The scalar is the same throughout a group, so it can join the norm's statistics and spare the rows a pass.
        variance = a.square() * (mean_square - mean.square()).clamp(min=0)
        gain = a * (variance + self.norm.eps).rsqrt() * self.norm.weight.view(self.groups, -1)
        shift = self.norm.bias.view(self.groups, -1) - mean * gain
        if len(gain) != 1:
            gain, shift = gain[batch], shift[batch]
        return torch.addcmul(shift, z, gain).flatten(1).add_(x)
