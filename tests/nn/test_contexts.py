"""Each context layer against a literal, looped reading of its equations, scene by scene."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from pgdet import InputError
from pgdet.nn import CGNL, GlobalSceneContext, GroupContextualEncoding
from tests.helpers import randomize_norms

SIZES = [7, 1, 12]
BATCH = torch.repeat_interleave(torch.tensor(SIZES))


def features(width):
    return torch.randn(sum(SIZES), width, dtype=torch.float64)


def test_cgnl():
    layer, x, expected = CGNL(24).double(), features(24) / 5, []
    torch.nn.init.normal_(layer.norm.weight), torch.nn.init.normal_(layer.norm.bias)
    for scene in x.split(SIZES):
        groups = zip(
            *(each(scene).chunk(4, 1) for each in (layer.t, layer.p, layer.v)), layer.z.weight.chunk(4), strict=True
        )
        z = torch.cat([(p * v).sum() * t @ weight.T for t, p, v, weight in groups], dim=1)
        expected.append(scene + layer.norm(z.T[None])[0].T)
    torch.testing.assert_close(layer(x, BATCH), torch.cat(expected))
    torch.testing.assert_close(layer(x[:7]), expected[0])


def test_cgnls_sum_survives_half_precision():
    layer, x = CGNL(64), torch.randn(2000, 64) + 30
    with torch.autocast("cpu", torch.float16):
        out = layer(x)
    torch.testing.assert_close(out, layer(x), rtol=0, atol=0.05)


@pytest.mark.parametrize("form", ["gate", "add", "multiply"])
def test_scene_context(form):
    layer, expected = GlobalSceneContext(4, 5, 6, form).double(), []
    x, clusters, seeds, seed_batch = features(4), features(5), torch.randn(9, 6).double(), torch.arange(9) // 3
    for row, scene in zip(x, BATCH, strict=True):
        q, s = clusters[scene == BATCH].amax(0), seeds[seed_batch == scene].amax(0)
        if form == "gate":
            expected.append(row * layer.linear(torch.cat([s, q, row])).abs().log().sigmoid())
        else:
            expected.append({"add": torch.add, "multiply": torch.mul}[form](row, layer.linear(torch.cat([q, s]))))
    torch.testing.assert_close(layer(x, clusters, seeds, BATCH, seed_batch), torch.stack(expected))


def residual_sums(sub_vectors, layer):
    """Eq. 1."""
    e = torch.zeros_like(layer.codewords)
    for x in sub_vectors:
        weights = torch.stack(
            [(s * (x - c).square().sum()).exp() for s, c in zip(layer.scale, layer.codewords, strict=True)]
        )
        e = e + (weights / weights.sum()).unsqueeze(1) * (x - layer.codewords)
    return e


@pytest.mark.parametrize(("codewords", "groups"), [(3, 4), (5, 1), (0, 1), (0, 4), (1, 12)])
@pytest.mark.parametrize("shuffle", [False, True])
def test_released_encoding(codewords, groups, shuffle):
    layer, x, width, expected = (
        GroupContextualEncoding(12, codewords, groups, shuffle).double(),
        features(12),
        12 // groups,
        [],
    )
    order = [d * groups + g for g in range(groups) for d in range(width)] if shuffle else list(range(12))
    for scene in x[:, order].split(SIZES):
        if codewords:
            v = residual_sums([point[g::groups] for point in scene for g in range(groups)], layer).relu().flatten()
            gates = layer.linear(v / v.norm().clamp(min=1e-8)).sigmoid()[torch.arange(12) // groups]
        expected.append(scene * (gates if codewords else scene.mean(0)))
    torch.testing.assert_close(layer(x, BATCH), torch.cat(expected))
    torch.testing.assert_close(layer(x[:7]), expected[0])


@pytest.mark.parametrize(("codewords", "groups"), [(3, 4), (5, 1), (0, 1)])
@pytest.mark.parametrize("training", [False, True])
def test_the_papers_encoding(codewords, groups, training):
    layer = randomize_norms(GroupContextualEncoding(12, codewords, groups, form="paper")).double().train(training)
    x = features(12)
    if codewords:  # Eq. 2
        e = torch.stack([residual_sums(scene.reshape(-1, 12 // groups), layer) for scene in x.split(SIZES)])
        summaries, norm = 0, layer.norm
        for k in range(codewords):
            mean, variance = (
                (e[:, k].mean(), e[:, k].var(correction=0)) if training else (norm.running_mean[k], norm.running_var[k])
            )
            summaries = summaries + ((e[:, k] - mean) / (variance + 1e-5).sqrt() * norm.weight[k] + norm.bias[k]).relu()
    else:
        summaries = torch.stack([scene.mean(0) for scene in x.split(SIZES)])
    gates = (summaries @ layer.linear.weight.T).sigmoid()[BATCH]
    torch.testing.assert_close(layer(x, BATCH), torch.cat([group * gates for group in x.chunk(groups, 1)], dim=1))


@pytest.mark.parametrize("form", ["released", "paper"])
def test_the_encoding_never_builds_the_residuals(form):
    sizes = []

    class Sizes(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            out = function(*args, **kwargs or {})
            sizes.append(out.numel() if isinstance(out, torch.Tensor) else 0)
            return out

    x = torch.randn(500, 384, requires_grad=True)
    with Sizes():
        GroupContextualEncoding(384, 32, 12, form=form)(x).sum().backward()
    assert max(sizes) == x.numel()  # The residuals would be 32 times that.


def test_impossible_groups():
    with pytest.raises(InputError, match="groups = 5"):
        GroupContextualEncoding(384, groups=5)
    with pytest.raises(InputError, match="groups = 4"):
        CGNL(100)


def test_one_batch_vector_without_the_other_is_refused():
    x = torch.randn(sum(SIZES), 4)
    with pytest.raises(InputError, match="both"):
        GlobalSceneContext(4, 4, 4)(x, x, x, BATCH)


def test_empty_scenes_do_not_change_the_encoding():
    layer, x = GroupContextualEncoding(12, 3, 4, form="paper").double(), features(12)
    torch.testing.assert_close(layer(x, 2 * BATCH + 1), layer(x, BATCH))
    assert layer(x[:0], BATCH[:0]).shape == (0, 12)
