import copy
import math

import pytest
import torch

from pgdet import InputError
from pgdet.nn import ForegroundSampling, RayGrouping
from pgdet.nn.ray_geometry import RAY_COUNTS, fine_fraction_table, pattern_numbers, ray_directions
from pgdet.nn.ray_grouping import AnchorPooling
from tests import oracles
from tests.helpers import randomize_norms, watch


@pytest.mark.parametrize(("count", "rings"), list(zip(RAY_COUNTS, (3, 5, 7, 9, 11), strict=True)))
def test_directions_are_those_of_eq_4_to_6(count, rings):
    expected = []
    for p in range(rings):
        members = 1 if p in (0, rings - 1) else 4 * p if p <= (rings - 1) / 2 else 4 * (rings - p - 1)
        for a in [*range(1, members), 0]:
            theta, psi = math.pi * p / (rings - 1), 2 * math.pi * a / members
            expected.append([math.sin(theta) * math.cos(psi), math.sin(theta) * math.sin(psi), math.cos(theta)])
    torch.testing.assert_close(ray_directions(count), torch.tensor(expected))


@pytest.mark.parametrize(
    ("pattern", "fractions"),
    [("00000", [1.2, 0.6, 0]), ("11100", [1.2, 0.8, 0.4]), ("00001", [0.4, 0.2, 0]), ("10010", [1.2, 0.6, 0.2])],
)
def test_fine_anchors(pattern, fractions):
    number = pattern_numbers(torch.tensor([digit == "1" for digit in pattern]))
    assert fine_fraction_table()[number].tolist() == pytest.approx(fractions, abs=1e-3)


@pytest.mark.parametrize(("scale", "share"), [("diagonal", 0.5), ("half_diagonal", 1.0)])
def test_coarse_anchors_divide_a_ray_evenly(scale, share):
    centers = torch.rand(4, 3)
    rays = RayGrouping(16, 8, 6, scale)(torch.randn(4, 16), centers, torch.randn(50, 8), torch.rand(50, 3))
    for cluster in range(4):
        for k in range(5):
            expected = centers[cluster] + ray_directions(6) * rays.scale[cluster] * share * (5 - k) / 5
            torch.testing.assert_close(rays.coarse.pos[cluster, :, k], expected)


@pytest.mark.parametrize("training", [True, False])
def test_anchor_pooling_equals_the_dense_form_in_outputs_statistics_and_gradients(training):
    """Eq. 9 to 11, with a row for every anchor, empty or not."""
    layer = randomize_norms(AnchorPooling(10, 20, rays=6, anchors=5, radius=0.2, limit=8)).double().train(training)
    last = layer.mask.blocks[1]  # Make both sides of the mask occur.
    last.norm.reset_parameters()
    torch.nn.init.zeros_(last.linear.bias)
    torch.nn.init.normal_(last.linear.weight)
    x, anchors, batch = torch.randn(7, 10).double(), torch.rand(7, 6, 5, 3).double(), torch.arange(7) // 4
    support = torch.randn(60, 20).double(), torch.rand(60, 3).double(), torch.arange(60) // 40

    with torch.no_grad():
        before_norm = watch(last.linear)
        layer(x, anchors, batch, *support)
        last.linear.bias -= before_norm[0].mean(0)
    dense = copy.deepcopy(layer)

    features = dense.abstraction(*support[:2], anchors.flatten(0, 2), support[2], batch.repeat_interleave(30))
    logits = dense.mask(torch.cat([x.repeat_interleave(30, 0), features], dim=1))
    masked = features * (logits[:, 1:] > logits[:, :1])
    fused = dense.across(dense.along(masked.view(42, 160)).view(7, 192))
    result = layer(x, anchors, batch, *support)
    assert 0 < result.on_surface.sum() < result.hit.sum() < 210

    for out, scores in (fused, logits), (result.x, result.logits):
        (out.square().sum() + scores.square().sum()).backward()
    torch.testing.assert_close([result.x, result.logits.view(-1, 2)], [fused, logits])
    torch.testing.assert_close([each.grad for each in layer.parameters()], [each.grad for each in dense.parameters()])
    torch.testing.assert_close(list(layer.buffers()), list(dense.buffers()))


def test_rays_that_hit_nothing():
    rays = RayGrouping(16, 8, 6)(torch.randn(4, 16), torch.rand(4, 3), torch.randn(5, 8), torch.rand(5, 3) + 99)
    assert not rays.coarse.hit.any() and rays.x.isfinite().all()


@pytest.mark.parametrize("use_positions", [False, True])
def test_foreground_sampling_is_eq_13_and_14(backend, use_positions):
    layer, sizes = ForegroundSampling(4, [16], 20, 12, 5, use_positions).eval(), [60, 22, 9]
    x, pos, expected = torch.randn(91, 4), torch.rand(91, 3), []
    scores = layer.mlp(torch.cat([x, pos], dim=1) if use_positions else x).softmax(1)[:, 1]
    for scene in torch.arange(91).split(sizes):
        ranked = sorted(scene.tolist(), key=lambda row: -scores[row].item())
        for rows, count in (sorted(ranked[:20]), 12), (sorted(ranked[20:]), 5):
            expected += [rows[pick] for pick in oracles.fps(pos[rows].numpy(), count)]
    assert layer(x, pos, torch.repeat_interleave(torch.tensor(sizes)))[0].tolist() == expected


def test_an_unknown_ray_count():
    with pytest.raises(InputError, match="rays must be one of 6, 18, 38, 66, 102"):
        RayGrouping(16, 8, 20)
