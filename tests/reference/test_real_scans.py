import json

import numpy as np
import torch

import pgdet
from pgdet.boxes import iou, points_in_boxes
from pgdet.datasets import open_dataset
from pgdet.models import Points, Truth
from pgdet.models.voting import vote_targets

CHAIR = 2


def test_imported_weights_score_as_in_the_authors_code(run, scan2cap, scannet, tmp_path):
    command = "evaluate", "--weights", scan2cap, "--data", scannet, "--out", tmp_path / "scores.json"
    run(*command, "--repeats", 5)
    five = json.loads((tmp_path / "scores.json").read_text())
    assert five["mAP@0.25"] >= 63
    assert five["classes_left_out"] == ["bookshelf", "shower curtain", "bathtub"]
    assert len(set(five["runs"]["mAP@0.25"])) == 5
    run(*command, "--seed", 3)
    assert json.loads((tmp_path / "scores.json").read_text())["mAP@0.25"] == five["runs"]["mAP@0.25"][3]


def test_the_colour_model_scores_as_well(run, reference, scannet, tmp_path):
    folder, weights = reference / "data/weights/scan2cap", tmp_path / "color.safetensors"
    sizes = folder / "scannet_reference_means.npz"
    run("import", folder / "PRETRAIN_VOTENET_XYZ_COLOR.pth", "--mean-sizes", sizes, "--out", weights)
    run("evaluate", "--weights", weights, "--data", scannet, "--out", tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["mAP@0.25"] >= 60


def test_detect_finds_the_chairs_from_python_and_the_command_line(run, scan2cap, scannet, tmp_path):
    run("detect", *scannet.glob("*_vert.npy"), "--weights", scan2cap, "--out", tmp_path)
    predictor, chairs, claimed, hits = pgdet.load(scan2cap), 0, 0, 0
    for scene in open_dataset(scannet, "all"):
        found = predictor(np.load(scannet / f"{scene.name}_vert.npy"))
        assert json.loads((tmp_path / f"{scene.name}_vert.json").read_text())["detections"] == found.records()
        overlaps = iou(found.boxes[found.labels == CHAIR], scene.boxes[scene.labels == CHAIR])
        claimed, chairs = claimed + overlaps.size(0), chairs + overlaps.size(1)
        hits += int((overlaps > 0.25).any(0).sum())
    assert hits >= 0.9 * chairs == 0.9 * 41
    assert hits >= 0.7 * claimed


def test_each_scannet_instance_lies_in_its_box(scannet):
    scenes = open_dataset(scannet, "all")
    assert (len(scenes), sum(len(scene.boxes) for scene in scenes)) == (16, 284)
    for scene in scenes:
        owned = scene.instance >= 0
        boxes = scene.boxes[scene.instance[owned]] + torch.tensor([0, 0, 0, 1e-3, 1e-3, 1e-3, 0])
        assert points_in_boxes(scene.pos[owned], boxes.unsqueeze(1)).all()
        assert len(scene.instance[owned].unique()) == len(scene.boxes)


def test_sunrgbd_votes_equal_the_exported_ones(reference):
    folder = reference / "data/sunrgbd/votenet_export"
    assert [len(open_dataset(folder, split)) for split in ("train", "val", "all")] == [10, 10, 20]
    scene = open_dataset(folder, "val")[0]
    exported = np.load(folder / "sunrgbd_pc_bbox_votes_50k_v1_val/000001_votes.npz")["point_votes"]
    targets, on_object = vote_targets(Points.of(scene), Truth.of(scene))
    np.testing.assert_array_equal(on_object, exported[:, 0])
    offsets = (targets - scene.pos.unsqueeze(1))[on_object]
    np.testing.assert_allclose(offsets.flatten(1), exported[on_object, 1:], atol=1e-5)
