import copy

import pytest
import torch

from pgdet import InputError
from pgdet.nn import SetAbstraction, VoteClustering
from tests import oracles
from tests.helpers import randomize_norms


class Padded(torch.nn.Module):
    """The authors' form in float64: every ball is filled up with its first point."""

    def __init__(self, layer):
        super().__init__()
        self.radius, self.limit, self.unit = layer.radius, layer.limit, layer.offset_unit
        self.mlp = torch.nn.Sequential()
        for block in layer.mlp:
            norm = torch.nn.BatchNorm1d(block.norm.num_features)
            norm.load_state_dict(block.norm.state_dict())
            self.mlp.extend([copy.deepcopy(block.linear), norm, torch.nn.ReLU()])
        self.double().train(layer.training)

    def forward(self, x, pos, centers, batch, center_batch):
        balls = []
        for center, scene in zip(centers.detach().float().numpy(), center_batch, strict=True):
            rows = (batch == scene).nonzero().squeeze(1)
            ball = rows[oracles.ball(pos[rows].detach().float().numpy(), center, self.radius, self.limit)].tolist()
            balls.append(ball + ball[:1] * (self.limit - len(ball)))
        filled = torch.tensor([bool(ball) for ball in balls])
        rows = torch.tensor([ball for ball in balls if ball])
        slots = torch.cat([(pos[rows] - centers[filled].unsqueeze(1)) / self.unit, x[rows]], dim=2)
        pooled = self.mlp(slots.flatten(0, 1)).unflatten(0, rows.shape).max(1).values
        return pooled.new_zeros(len(centers), pooled.size(1)).index_put([filled], pooled)


def scenes(features):
    """Two scenes with full, part-filled and empty balls."""
    pos, centers = torch.rand(400, 3), torch.rand(60, 3)
    centers[[0, 31, 59]] += 5
    batch, center_batch = (torch.arange(400) >= 300).long(), (torch.arange(60) >= 35).long()
    return (torch.randn(400, features), pos, centers), (batch, center_batch)


def step(layer, inputs, batches, dtype):
    inputs = [tensor.to(dtype).clone().requires_grad_() for tensor in inputs]
    out = layer(*inputs, *batches)
    (out * torch.linspace(-1, 2, out.numel(), dtype=dtype).view_as(out)).sum().backward()
    return [out, *(tensor.grad for tensor in (*inputs, *layer.parameters())), *layer.buffers()]


def assert_all_close(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        scale = theirs.abs().max().item() if theirs.numel() else 0
        torch.testing.assert_close(ours.double(), theirs.double(), rtol=0, atol=2e-5 * scale)


# Widths that are multiples of 16 take the fused kernels in training, and the others PyG's plain path.
LAYERS = [(0, [16]), (1, [32, 48, 80]), (24, [64, 16]), (2, [7, 70]), (24, [10, 9])]


@pytest.mark.parametrize(("features", "channels"), LAYERS)
@pytest.mark.parametrize("training", [True, False])
def test_equals_the_padded_form_in_outputs_statistics_and_gradients(backend, features, channels, training):
    layer = randomize_norms(SetAbstraction(features, channels, 0.22, 8)).train(training)
    inputs, batches = scenes(features)
    expected = step(Padded(layer), inputs, batches, torch.float64)
    assert_all_close(step(layer, inputs, batches, torch.float32), expected)


@pytest.mark.parametrize(("features", "channels"), LAYERS)
@pytest.mark.parametrize("normalize", [True, False])
@torch.no_grad()
def test_fused_inference_equals_the_padded_form(features, channels, normalize):
    layer = randomize_norms(SetAbstraction(features, channels, 0.22, 8, normalize)).eval()
    inputs, batches = scenes(features)
    expected = Padded(layer)(*(tensor.double() for tensor in inputs), *batches)
    assert_all_close([layer(*inputs, *batches)], [expected])


@pytest.mark.parametrize(("training", "gradients", "fused"), [(True, True, 1), (False, False, 1), (False, True, 0)])
def test_when_it_fuses(training, gradients, fused):
    layer, calls = SetAbstraction(1, [16], 0.3, 8).train(training), []
    layer.register_message_and_aggregate_forward_hook(lambda *_: calls.append(1))
    inputs, batches = scenes(1)
    with torch.set_grad_enabled(gradients):
        layer(*inputs, *batches)
    assert len(calls) == fused


@pytest.mark.parametrize("training", [True, False])
@torch.no_grad()
def test_only_empty_balls(training):
    layer = SetAbstraction(0, [16], 0.1, 4).train(training)
    assert torch.equal(layer(None, torch.rand(9, 3), torch.full((2, 3), 9.0)), torch.zeros(2, 16))


@pytest.mark.parametrize(("features", "channels"), [*LAYERS, (2, [16, 16]), (25, [80, 48])])
def test_bfloat16_errs_about_as_much_as_torchs_own(features, channels):
    layer, (inputs, batches) = randomize_norms(SetAbstraction(features, channels, 0.22, 7)), scenes(features)

    def results(module, dtype):
        with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.float32):
            trained = step(module, inputs, batches, dtype)
            with torch.no_grad():
                return [*trained, module.eval()(*(tensor.to(dtype) for tensor in inputs), *batches)]

    exact, torchs = results(Padded(layer), torch.float64), results(Padded(layer).float(), torch.float32)
    for ours, theirs, expected in zip(results(layer, torch.float32), torchs, exact, strict=True):
        error, their_error, size = (each.double().norm() for each in (ours - expected, theirs - expected, expected))
        assert error <= 2 * their_error + 0.02 * size


def test_vote_clustering_samples_where_it_is_told():
    layer, x, votes, seeds = VoteClustering(4, [16], 10, 0.3, 8).eval(), torch.rand(99, 4), *torch.rand(2, 99, 3)
    out, rows = layer(x, votes, sample_pos=seeds)
    assert rows.tolist() == oracles.fps(seeds.numpy(), 10)
    assert layer(x, votes)[1].tolist() == oracles.fps(votes.numpy(), 10)
    expected = Padded(layer)(x.double(), votes.double(), votes[rows].double(), torch.zeros(99), torch.zeros(10))
    assert_all_close([out], [expected])


@pytest.mark.parametrize("training", [True, False])
@torch.no_grad()
def test_the_fused_path_passes_by_no_hook_and_no_slip(training):
    layer, ((x, pos, centers), _) = SetAbstraction(24, [32, 16], 0.3, 8).train(training), scenes(24)
    for wrong in (x[:-9], pos, centers), (x[..., None], pos, centers), (x, pos[:, :2], centers):
        with pytest.raises(InputError, match="must be"):
            layer(*wrong)
    for hook in layer.mlp.blocks[0].linear.register_forward_hook, layer.register_message_forward_hook:
        handle = hook(lambda module, inputs, out: 0 * out)
        assert not layer(x, pos, centers).any()
        handle.remove()
    x[0] = torch.nan
    assert layer(x, pos, pos[:5])[0].isnan().all()
    layer.mlp.blocks[1].linear = torch.nn.Linear(8, 16)
    with pytest.raises(ValueError, match="channels"):
        layer(x, pos, centers)
