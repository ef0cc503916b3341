"""The stages that only MLCVNet, GCE or RBGNet has, against the recordings."""

import numpy as np
import pytest
import torch

from pgdet.models import Truth
from pgdet.nn.ray_geometry import pattern_numbers
from tests.helpers import watch
from tests.reference import cases
from tests.reference.cases import assert_features, assert_near


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(params=cases.RBGNETS)
def rbgnet(request, reference):
    return cases.load(reference, request.param)


@pytest.mark.parametrize(("sampling", "prefix"), [("votes", ""), ("seeds", "seed_fps/")])
def test_mlcvnets_contexts(reference, sampling, prefix):
    case = cases.load(reference, "mlcvnet_scannet")
    model, pooled = case.pipeline(sampling).model, []
    model.scene_context.linear.register_forward_pre_hook(lambda module, args: pooled.append(args[0][0, :384]))
    outputs = {
        "seed_context_features": watch(model.seed_context),
        f"{prefix}cluster_context1_features": watch(model.proposal_context[0]),
        f"{prefix}cluster_context2_features": watch(model.proposal_context[1]),
        f"{prefix}global_context_vector": pooled,
        f"{prefix}global_context_linear": watch(model.scene_context.linear),
        f"{prefix}global_context_features": watch(model.scene_context),
    }
    model(case.scene)
    for name, (output,) in outputs.items():
        assert_features(output, case.recorded[name])


def test_gces_encodings_and_gates(reference):
    case = cases.load(reference, "gce_scannet")
    model = case.pipeline().model
    watched = [
        (level.context, watch(level.abstraction), watch(level.context.linear)) for level in model.backbone.levels
    ]
    model(case.scene)
    for number, (context, (x,), (logits,)) in enumerate(watched, 1):
        assert_features(x, case.recorded[f"sa{number}_features_before_context"])
        assert_features(
            context.encode(x[None], torch.ones(1, len(x)))[0], case.recorded[f"sa{number}_context_encoding"]
        )
        assert_near(logits[0].sigmoid(), case.recorded[f"sa{number}_context_gate"])


def test_rbgnets_colours(rbgnet):
    scene = rbgnet.scene.clone()
    scene.color = torch.from_numpy(rbgnet.given["colors_on_disk"]) / (255 if "scannet" in rbgnet.name else 1)
    np.testing.assert_allclose(rbgnet.pipeline().preprocessor.add_features(scene).x, rbgnet.scene.x, rtol=1e-6)


def test_rbgnets_foreground(rbgnet):
    model = rbgnet.pipeline().model
    scores = model.trace(rbgnet.scene).features.scores
    for number in 1, 2, 3:
        assert_near(scores[number].x, rbgnet.recorded[f"sa{number + 1}_foreground_logits"], 1e-3)
        term = model.backbone.levels[number].sampler.loss(scores[number], Truth.of(rbgnet.scene))["foreground"]
        np.testing.assert_allclose(term, rbgnet.recorded[f"loss/sample_loss_{number - 1}"], rtol=3e-3)


def test_rbgnets_rays(rbgnet):
    model, recorded = rbgnet.pipeline().model, rbgnet.recorded
    layer, fused_anchors = model.grouping.layer, watch(model.grouping.layer.fuse_anchors)
    pooled = {name: watch(getattr(layer, name).abstraction) for name in ("coarse", "fine")}
    grouped = model.trace(rbgnet.scene).grouped

    assert_near(layer.directions, recorded["ray_directions"])
    patterns = pattern_numbers(torch.from_numpy(recorded["fine_table_pattern"]).long())
    assert_near(layer.fine_fractions[patterns], recorded["fine_table_fraction"])
    np.testing.assert_array_equal(grouped.support.index, recorded["surface_indices"])
    assert_features(grouped.support.x, recorded["surface_features"])
    assert_near(grouped.rays.scale, recorded["scales"])

    # The recordings put a ray's anchors before the rays.
    stable, shown = recorded["stable_proposals"], recorded["ray_proposals"]
    for name, (features,) in pooled.items():
        anchors = getattr(grouped.rays, name)
        np.testing.assert_array_equal(anchors.hit.mT[stable], recorded[f"{name}_hit"][stable])
        mask = anchors.logits[..., 1] > anchors.logits[..., 0]
        np.testing.assert_array_equal(mask.mT[stable], recorded[f"{name}_mask"][stable])
        assert_near(anchors.pos[shown].transpose(1, 2), recorded[f"{name}_anchors"])
        assert_near(anchors.logits[shown].transpose(1, 2), recorded[f"{name}_logits"], 1e-3)
        dense = torch.zeros(*anchors.hit.shape, 32).index_put([anchors.hit], features)
        assert_features(dense[shown].transpose(1, 2), recorded[f"{name}_anchor_features"])
        assert_features(anchors.x, recorded[f"{name}_ray_features"])
    assert_features(fused_anchors[0], recorded["ray_features"])
    assert_features(grouped.x, recorded["fused_features"])


def test_rbgnets_ray_targets(rbgnet):
    model, recorded, truth = rbgnet.pipeline().model, rbgnet.recorded, Truth.of(rbgnet.scene)
    grouped = model.trace(rbgnet.scene).grouped
    box, positive, _ = model.grouping.assigner(grouped.pos, grouped.batch, truth)
    rows = (positive & torch.from_numpy(recorded["stable_proposals"])).nonzero().squeeze(1)
    assert len(rows) > 5
    assert_near(truth.boxes[box[rows], 3:6].norm(dim=1), recorded["target/scale"][rows])
    for name, (labels, counted) in model.grouping.mask_targets(grouped, rows, box[rows], truth).items():
        np.testing.assert_array_equal(labels.mT, recorded[f"target/{name}_label"][rows])
        np.testing.assert_array_equal(counted.mT, recorded[f"target/{name}_valid"][rows])
