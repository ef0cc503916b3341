import pytest
import torch

from pgdet.nn import FeaturePropagation
from tests import oracles


@pytest.mark.parametrize("fuse", [True, False])
def test_equals_a_loop(backend, fuse):
    layer = FeaturePropagation(4, 2, [8]).eval()
    layer.fuse = fuse
    x, pos, skip = torch.randn(22, 4, requires_grad=True), torch.rand(22, 3), torch.randn(30, 2)
    targets = torch.cat([pos[:5], torch.rand(25, 3)])
    batch, target_batch = (torch.arange(22) >= 20).long(), (torch.arange(30) >= 24).long()  # One scene has two sources.

    mixed = []
    for target, scene in zip(targets, target_batch, strict=True):
        rows = (batch == scene).nonzero().squeeze(1)
        rows = rows[oracles.nearest(pos[rows].numpy(), target.numpy(), 3)]
        weights = 1 / ((pos[rows] - target).norm(dim=1) + 1e-8)
        mixed.append(weights / weights.sum() @ x[rows])
    expected = layer.mlp(torch.cat([torch.stack(mixed), skip], dim=1))

    out = layer(x, pos, skip, targets, batch, target_batch)
    torch.testing.assert_close(out, expected)
    torch.testing.assert_close(torch.autograd.grad(out.sum(), x), torch.autograd.grad(expected.sum(), x))
