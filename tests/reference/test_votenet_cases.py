"""Stage by stage against the recorded outputs of the authors' programs, at the recordings' tolerances."""

import dataclasses

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from pgdet import ops
from pgdet.boxes import holds_points
from pgdet.inference import Pipeline, import_checkpoint
from pgdet.io.checkpoints import mirror_headings, pgdet_name
from pgdet.metrics import AveragePrecision
from pgdet.models import Truth
from pgdet.models.voting import vote_targets
from pgdet.wiring import Overrides, configured

CASES = ["votenet_scannet", "votenet_scannet_trained", "votenet_sunrgbd", "mmdet3d_votenet_scannet"]
# pgdet's term: VoteNet's unweighted one and its weight; mmdetection3d's weighted one.
TERMS = {
    "vote": ("vote_loss", 10, "vote_loss"),
    "objectness": ("objectness_loss", 5, "objectness_loss"),
    "center": ("center_loss", 10, "center_loss"),
    "heading_bin": ("heading_cls_loss", 1, "dir_class_loss"),
    "heading_residual": ("heading_reg_loss", 10, "dir_res_loss"),
    "size_cluster": ("size_cls_loss", 1, "size_class_loss"),
    "size_residual": ("size_reg_loss", 10, "size_res_loss"),
    "class": ("sem_cls_loss", 1, "semantic_loss"),
}


class Case:
    def __init__(self, folder):
        self.mmdet3d = "mmdet3d" in folder.name
        self.recorded, given = dict(np.load(folder / "expected.npz")), np.load(folder / "input.npz")
        own_sizes = folder / "input.npz" if "trained" in folder.name else None
        self.weights = import_checkpoint(folder / "checkpoint.pth", own_sizes)
        points = torch.from_numpy(given["points"])
        self.scene = Data(
            pos=points[:, :3],
            x=points[:, 3:],
            boxes=torch.from_numpy(given["gt_boxes"]).float(),
            labels=torch.from_numpy(given["gt_labels"]).long(),
            box_count=torch.tensor([len(given["gt_boxes"])]),
            instance=torch.from_numpy(given["instance_ids"]).long() if "instance_ids" in given else None,
        )

    def pipeline(self, sampling):
        with configured(Overrides(params=[f"Clustering.evaluation_sampling = '{sampling}'"]), self.weights.bindings):
            return Pipeline.restore(self.weights, "evaluation")

    def unpadded(self, key):
        group, name = key.split("/", 1)
        return self.recorded.get(f"{group}_unpadded/{name}", self.recorded[key])


@pytest.fixture(scope="module", params=CASES)
def case(request, reference):
    return Case(reference / "reference" / request.param)


def assert_near(actual, expected, tolerance=2e-4):
    np.testing.assert_allclose(actual.detach(), expected, rtol=0, atol=tolerance)


def assert_features(actual, expected):
    assert_near(actual[: len(expected)], expected, 2e-4 * np.abs(expected).max())


def assert_balls(layer, pos, centers, expected):
    point, center = ops.ball_query(pos, centers[: len(expected)], layer.radius, layer.limit)
    balls = [point[center == row].tolist() for row in range(len(expected))]
    assert [ball + ball[:1] * (layer.limit - len(ball)) for ball in balls] == expected.tolist()


@pytest.mark.parametrize("fused", [True, False])
def test_backbone_and_votes(case, backend, fused):
    detector, recorded, first_step = case.pipeline("votes").detector, case.recorded, []
    detector.backbone.propagation[0].register_forward_hook(lambda module, args, out: first_step.append(out))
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
    pipeline = case.pipeline(sampling)
    recorded = {key.removeprefix(prefix): value for key, value in case.recorded.items() if key.startswith(prefix)}
    trace = pipeline.detector.trace(case.scene)
    clusters, proposals = trace.clusters, trace.proposals

    assert torch.equal(clusters.index, trace.votes.index[recorded["cluster_indices"]])
    assert_near(clusters.pos, recorded["cluster_xyz"])
    assert_balls(pipeline.detector.clustering.layer, trace.votes.pos, clusters.pos, recorded["cluster_ball_indices"])
    assert_features(clusters.x, recorded["cluster_features"])
    if case.mmdet3d:
        scores = recorded["head_cls_raw"]
        assert_near(proposals.raw, np.hstack([scores[:, :2], recorded["head_reg_raw"], scores[:, 2:]]), 1e-3)
    else:
        assert_near(
            mirror_headings(proposals.raw.T, pipeline.detector.head.heading.count).T, recorded["head_raw"], 1e-3
        )
    for name in "boxes", "objectness", "class_probs":
        assert_near(getattr(proposals, name), recorded[name])

    postprocessor = pipeline.postprocessor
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
    detector, truth = case.pipeline("votes").detector, Truth.of(case.scene)
    trace = detector.trace(case.scene)
    targets, on_object = vote_targets(trace.votes, truth)
    np.testing.assert_array_equal(on_object, case.recorded["target/seed_vote_mask"])
    offsets = (targets - trace.features.seeds.pos[on_object].unsqueeze(1)).expand(-1, 3, -1)
    assert_near(offsets, case.recorded["target/seed_vote_offsets"][on_object])

    box, positive, negative = detector.head.assigner(trace.proposals.anchors, trace.proposals.batch, truth)
    np.testing.assert_array_equal(box, case.unpadded("target/assignment"))
    np.testing.assert_array_equal(positive, case.unpadded("target/objectness"))
    np.testing.assert_array_equal(positive | negative, case.unpadded("target/objectness_mask") > 0)


def test_loss_terms_and_gradient_norms(case, backend):
    detector = case.pipeline("votes").detector
    losses = detector.loss(case.scene)
    assert losses.keys() == TERMS.keys()
    for term, (name, weight, weighted_name) in TERMS.items():
        ours, name = (losses[term], weighted_name) if case.mmdet3d else (losses[term] / weight, name)
        np.testing.assert_allclose(ours.item(), case.unpadded(f"loss/{name}"), rtol=1e-3, atol=1e-5, err_msg=term)
    total = sum(losses.values())
    np.testing.assert_allclose(total.item(), case.unpadded("loss/total"), rtol=1e-3)

    total.backward()
    norms = {name: parameter.grad.norm().item() for name, parameter in detector.named_parameters()}
    expected = dict.fromkeys(norms, 0.0)
    for key in (key for key in case.recorded if key.startswith("grad_norm/")):
        name = pgdet_name("mmdetection3d" if case.mmdet3d else "VoteNet", key.removeprefix("grad_norm/"))
        name = name.replace("head.scores", "head.mlp.output").replace("head.geometry", "head.mlp.output")
        expected[name] = np.hypot(expected[name], case.unpadded(key))
    assert norms == pytest.approx(expected, rel=1e-2)


def test_parameter_count(case):
    count = sum(parameter.numel() for parameter in case.pipeline("seeds").detector.parameters())
    assert count == (953_828 if len(case.weights.classes) == 18 else 951_506)
