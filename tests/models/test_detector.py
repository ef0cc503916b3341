import math

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from pgdet import InputError
from pgdet.boxes import wrap_angle
from pgdet.models import HeadingBins, Points, Truth
from pgdet.models.voting import vote_targets
from tests import oracles
from tests.helpers import SMALL, batch_of, build, randomize_norms, rooms


def without_boxes(scene):
    scene.boxes, scene.labels, scene.box_count = scene.boxes[:0], scene.labels[:0], torch.tensor([0])
    scene.instance = torch.full_like(scene.instance, -1)
    return scene


@pytest.mark.parametrize("sampling", ["seeds", "votes"])
@torch.no_grad()
def test_a_scene_does_not_depend_on_its_batch_mates(backend, sampling):
    pipeline = build(params=[f"Clustering.evaluation_sampling = '{sampling}'"])
    detector, scenes = randomize_norms(pipeline.model).eval(), rooms(pipeline.preprocessor, [3000, 2, 700, 90])
    together = detector(batch_of(scenes))
    assert together.batch.bincount().tolist() == [128, 2, 128, 90]
    for number, scene in enumerate(scenes):
        alone = detector(scene)
        for name in "boxes", "objectness", "class_probs":
            torch.testing.assert_close(getattr(together, name)[together.batch == number], getattr(alone, name))


@pytest.mark.parametrize("instances", [True, False])
def test_a_batchs_vote_targets_are_its_scenes(instances):
    scenes = rooms(build().preprocessor, [900, 500, 700])
    without_boxes(scenes[1])
    for scene in scenes if not instances else []:
        del scene.instance
    alone = [vote_targets(Points.of(scene), Truth.of(scene)) for scene in scenes]
    targets, on_object = vote_targets(Points.of(batch_of(scenes)), Truth.of(batch_of(scenes)))
    assert torch.equal(on_object, torch.cat([mask for _, mask in alone]))
    torch.testing.assert_close(targets[on_object], torch.cat([own[mask] for own, mask in alone[::2]]))


def test_overlapping_boxes_fill_three_vote_slots():
    boxes = torch.tensor([[0, 0, z, 2 * reach, 1, 1, 0] for z, reach in ((0.1, 4), (0.2, 3), (0.3, 2), (0.4, 1))])
    pos = torch.tensor([[x, 0, 0] for x in (4.5, 3.5, 2.5, 1.5, 0.5)])
    scene = Data(pos=pos, boxes=boxes, labels=torch.zeros(4).long(), box_count=torch.tensor([4]))
    targets, on_object = vote_targets(Points.of(scene), Truth.of(scene))
    assert on_object.tolist() == [False, True, True, True, True]
    np.testing.assert_allclose(targets[1:, :, 2] * 10, [[1, 1, 1], [1, 2, 1], [1, 2, 3], [1, 2, 4]], 1e-6)


@pytest.mark.parametrize("empty", [[1], [0, 1]])
def test_scenes_without_boxes_train(empty):
    pipeline = build()
    scenes = rooms(pipeline.preprocessor, [900, 500])
    for number in empty:
        without_boxes(scenes[number])
    losses = pipeline.model.loss(batch_of(scenes))
    sum(losses.values()).backward()
    assert losses["objectness"] > 0
    assert (losses["vote"] > 0) == (len(empty) == 1)
    assert all(parameter.grad.isfinite().all() for parameter in pipeline.model.parameters())


def test_heading_outputs_without_loss_decode_to_the_yaw():
    coder, yaw = HeadingBins(12), torch.linspace(-7, 7, 101)
    in_bins = yaw / (math.tau / 12)
    chosen = torch.nn.functional.one_hot(in_bins.round().long() % 12, 12)
    raw = torch.cat([50.0 * chosen, 2 * (in_bins - in_bins.round()).unsqueeze(1) * chosen], dim=1)
    assert sum(coder.loss(raw, yaw).values()) < 1e-6
    assert wrap_angle(coder.decode(raw) - yaw).abs().max() < 1e-5


@torch.no_grad()
def test_the_iou_term_uses_the_true_classs_size():
    pipeline = build([*SMALL, "data/rooms_aligned.gin"], ["BoxHead.iou_weight = 2"])
    detector, (scene,) = pipeline.model.eval(), rooms(pipeline.preprocessor, [3000])
    scene.boxes[:, 6] = 0
    proposals, errors = detector(scene), []
    for anchor, box, raw in zip(proposals.anchors, proposals.boxes.numpy(), proposals.raw.numpy(), strict=True):
        distance, row = (scene.boxes[:, :3] - anchor).norm(dim=1).min(0)
        if distance < 0.3:
            label = scene.labels[row]
            box[3:6] = np.array(detector.classes.mean_sizes[label]) * (
                1 + raw[7 + 8 :].reshape(-1)[3 * label : 3 * label + 3]
            )
            errors.append(1 - oracles.iou(box, scene.boxes[row].numpy()))
    assert detector.loss(scene)["iou"].item() == pytest.approx(2 * np.mean(errors), rel=1e-4)


def test_wrong_features_are_refused():
    with pytest.raises(InputError, match=r"x of shape \(9, 1\)"):
        build().model(Data(pos=torch.rand(9, 3)))
