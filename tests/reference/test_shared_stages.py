"""Stage by stage against the recorded outputs of the authors' programs, at the recordings' tolerances."""

import copy
import dataclasses
import itertools

import numpy as np
import pytest
import torch

from pgdet.boxes import holds_points
from pgdet.io.checkpoint_names import pgdet_name
from pgdet.io.checkpoints import mirror_headings
from pgdet.metrics import AveragePrecision
from pgdet.models import Truth
from pgdet.models.voting import vote_targets
from pgdet.transforms import PrecomputeGeometry
from tests.helpers import watch
from tests.reference import cases
from tests.reference.cases import assert_balls, assert_features, assert_near

# The authors' terms that add up to each of pgdet's. VoteNet's code gives them unweighted.
SHARED_TERMS = {"vote": ["vote_loss"], "objectness": ["objectness_loss"], "center": ["center_loss"]}
VOTENET_TERMS = SHARED_TERMS | {
    "heading_bin": ["heading_cls_loss"],
    "heading_residual": ["heading_reg_loss"],
    "size_cluster": ["size_cls_loss"],
    "size_residual": ["size_reg_loss"],
    "class": ["sem_cls_loss"],
}
VOTENET_WEIGHTS = {"vote": 10, "objectness": 5, "center": 10, "heading_residual": 10, "size_residual": 10}
OPENMMLAB_TERMS = SHARED_TERMS | {
    "heading_bin": ["dir_class_loss"],
    "heading_residual": ["dir_res_loss"],
    "class": ["semantic_loss"],
}
WEIGHTED_TERMS = {
    "mmdetection3d": OPENMMLAB_TERMS | {"size_cluster": ["size_class_loss"], "size_residual": ["size_res_loss"]},
    "RBGNet": OPENMMLAB_TERMS
    | {
        "size": ["size_res_loss"],
        "iou": ["iou_loss"],
        "scale": ["scale_res_loss"],
        "coarse_mask": ["coarse_intersec_loss"],
        "fine_mask": ["fine_intersec_loss"],
        "foreground": ["sample_loss_0", "sample_loss_1", "sample_loss_2"],
    },
}


@pytest.fixture(params=itertools.product(cases.ALL, ["searched", "precomputed"]), ids="-".join)
def case(request, reference):
    name, geometry = request.param
    case = copy.copy(cases.load(reference, name))
    if geometry == "precomputed":
        case.scene = PrecomputeGeometry(case.pipeline().model.backbone)(case.scene)
    return case


@pytest.mark.parametrize("fused", [True, False])
def test_backbone_and_votes(case, backend, fused):
    detector, recorded = case.pipeline().model, case.recorded
    first_step = watch(detector.backbone.propagation[0])
    with torch.set_grad_enabled(not fused):
        trace = detector.trace(case.scene)

    pos, index = case.scene.pos, np.arange(len(case.scene.pos))
    for number, (level, points) in enumerate(zip(detector.backbone.levels, trace.features.levels, strict=True), 1):
        index = index[recorded[f"sa{number}_indices"]]
        np.testing.assert_array_equal(points.index, index)
        assert_near(points.pos, recorded[f"sa{number}_xyz"])
        assert_balls(level.abstraction, pos, points.pos, recorded[f"sa{number}_ball_indices"])
        assert_features(points.x, recorded[f"sa{number}_features"])
        pos = points.pos
    assert_features(first_step[0], recorded["fp1_features"])
    np.testing.assert_array_equal(trace.features.seeds.index, recorded["seed_indices"])
    for name, points in ("seed", trace.features.seeds), ("vote", trace.votes):
        assert_near(points.pos, recorded[f"{name}_xyz"])
        assert_features(points.x, recorded[f"{name}_features"])


@pytest.mark.parametrize(("sampling", "prefix"), [("votes", ""), ("seeds", "seed_fps/")])
@torch.no_grad()
def test_clusters_boxes_and_detections(case, backend, sampling, prefix):
    if f"{prefix}boxes" not in case.recorded:
        pytest.skip("not recorded")
    pipeline = case.pipeline(sampling)
    recorded = {key.removeprefix(prefix): value for key, value in case.recorded.items() if key.startswith(prefix)}
    trace = pipeline.model.trace(case.scene)
    clusters, proposals = trace.clusters, trace.proposals

    assert torch.equal(clusters.index, trace.votes.index[recorded["cluster_indices"]])
    assert_near(clusters.pos, recorded["cluster_xyz"])
    assert_balls(pipeline.model.clustering.layer, trace.votes.pos, clusters.pos, recorded["cluster_ball_indices"])
    assert_features(clusters.x, recorded["cluster_features"])
    raw = recorded.get("head_raw")
    if raw is None:
        raw = np.hstack([recorded["head_cls_raw"][:, :2], recorded["head_reg_raw"], recorded["head_cls_raw"][:, 2:]])
    if case.family != "mmdetection3d":
        raw = mirror_headings(torch.from_numpy(raw).T, pipeline.model.head.heading.count).T
    assert_near(proposals.raw, raw, 1e-3)
    for name in "boxes", "objectness", "class_probs":
        assert_near(getattr(proposals, name), recorded[name])

    postprocessor = pipeline.postprocessor
    if "nonempty" in recorded:
        filled = holds_points(proposals.boxes, case.scene.pos, postprocessor.min_points)
        np.testing.assert_array_equal(filled, recorded["nonempty"])
    if "nms_keep" in recorded:
        survivors = dataclasses.replace(postprocessor, min_objectness=0)(proposals, case.scene.pos).rows
        np.testing.assert_array_equal(survivors.unique(), np.flatnonzero(recorded["nms_keep"]))
    rows, labels, scores = postprocessor(proposals, case.scene.pos)
    order = np.lexsort([rows, labels])
    np.testing.assert_array_equal(rows[order], recorded["det_proposal"])
    np.testing.assert_array_equal(labels[order], recorded["det_labels"])
    assert_near(scores[order], recorded["det_scores"])
    assert_near(proposals.boxes[rows[order]], recorded["det_boxes"])

    if "scene_ap" in recorded:
        metric = AveragePrecision(18)
        metric.add(proposals.boxes[rows], scores, labels, case.scene.boxes, case.scene.labels)
        np.testing.assert_allclose(
            metric.compute().ap[:, case.recorded["scene_ap_classes"]], recorded["scene_ap"], 1e-6
        )


@torch.no_grad()
def test_targets(case):
    detector, truth = case.pipeline("votes").model, Truth.of(case.scene)
    trace = detector.trace(case.scene)
    targets, on_object = vote_targets(trace.votes, truth)
    np.testing.assert_array_equal(on_object, case.recorded["target/seed_vote_mask"])
    offsets = (targets - trace.features.seeds.pos.unsqueeze(1))[on_object].expand(-1, 3, -1)
    assert_near(offsets, case.recorded["target/seed_vote_offsets"][on_object])

    box, positive, negative = detector.head.assigner(trace.proposals.anchors, trace.proposals.batch, truth)
    np.testing.assert_array_equal(box, case.unpadded("target/assignment"))
    np.testing.assert_array_equal(positive, case.unpadded("target/objectness"))
    np.testing.assert_array_equal(positive | negative, case.unpadded("target/objectness_mask") > 0)


def test_loss_terms_and_gradient_norms(case, backend):
    detector = case.pipeline("votes").model
    losses = detector.loss(case.scene)
    terms, tolerance = WEIGHTED_TERMS.get(case.family, VOTENET_TERMS), 3e-3 if case.rbgnet else 1e-3
    assert losses.keys() == terms.keys()
    for term, names in terms.items():
        ours = losses[term].item() / (1 if case.family in WEIGHTED_TERMS else VOTENET_WEIGHTS.get(term, 1))
        theirs = sum(case.unpadded(f"loss/{name}") for name in names)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=1e-5, err_msg=term)
    total = sum(losses.values())
    np.testing.assert_allclose(total.item(), case.unpadded("loss/total"), rtol=tolerance)

    total.backward()
    norms = {name: parameter.grad.norm().item() for name, parameter in detector.named_parameters()}
    expected = dict.fromkeys(norms, 0.0)
    for key in (key for key in case.recorded if key.startswith("grad_norm/")):
        name = pgdet_name(case.family, key.removeprefix("grad_norm/"))
        name = name.replace("head.scores", "head.mlp.output").replace("head.geometry", "head.mlp.output")
        expected[name] = np.hypot(expected[name], case.unpadded(key))
    assert norms == pytest.approx(expected, rel=1e-2)
