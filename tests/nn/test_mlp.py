import copy

import pytest
import torch

from pgdet.nn import SharedMLP
from tests.helpers import randomize_norms


def plain(mlp):
    layers = torch.nn.Sequential()
    for block in mlp:
        norm = torch.nn.BatchNorm1d(block.norm.num_features)
        norm.load_state_dict(block.norm.state_dict())
        layers.extend([copy.deepcopy(block.linear), norm, torch.nn.ReLU()])
    return layers.append(copy.deepcopy(mlp.output)).train(mlp.training)


@pytest.mark.parametrize("rows", [0, 1, 5, 49, 300])
@pytest.mark.parametrize("channels", [[3], [130, 64, 17]])
@torch.no_grad()
def test_fused_inference_equals_torch(rows, channels):
    mlp, x = randomize_norms(SharedMLP(67, channels, 11, bias=True)).eval(), torch.randn(rows, 67)
    assert mlp.fuses_inference(x)
    torch.testing.assert_close(mlp(x), plain(mlp)(x))


def test_fused_training_equals_torch():
    mlp, x = randomize_norms(SharedMLP(5, [32, 144], 3, bias=True)), torch.randn(201, 5)
    oracle = plain(mlp)
    assert mlp.fuses_training(x)
    for module in mlp, oracle:
        module(x).square().mean().backward()
    for ours, theirs in zip(mlp.parameters(), oracle.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)
    torch.testing.assert_close(list(mlp.buffers()), list(oracle.buffers()))


@torch.no_grad()
def test_follows_weights_changed_behind_autograds_back():
    mlp, x = SharedMLP(4, [8], 2).eval(), torch.randn(9, 4)
    mlp(x)
    mlp.blocks[0].linear.weight.data.mul_(3)
    torch.testing.assert_close(mlp(x), plain(mlp)(x))


@torch.no_grad()
def test_hooks_on_inner_layers_fire():
    mlp = SharedMLP(4, [8], 2).eval()
    mlp.blocks[0].register_forward_hook(lambda module, args, out: out * 0)
    torch.testing.assert_close(mlp(torch.randn(3, 4)), mlp.output.bias.expand(3, 2))


@torch.no_grad()
def test_a_wrong_width_is_refused():
    with pytest.raises(ValueError, match="takes 4 channels"):
        SharedMLP(4, [8]).eval()(torch.randn(3, 500))
