import json
import re

import numpy as np
import pytest
import torch
from PIL import Image

import pgdet
from pgdet.boxes import points_in_boxes
from pgdet.datasets import GeneratedRooms, SimulatedScans
from pgdet.inference.evidence import Evidence
from pgdet.io import read_scan
from pgdet.io.palette import class_color
from pgdet.view import Picture
from tests.datasets.test_own import y_up_in_mm_far_away
from tests.helpers import STARTER_WEIGHTS, ply_bytes, small_pipeline

ROOM = GeneratedRooms("val")[1]


@pytest.fixture
def scan(tmp_path):
    (tmp_path / "room.ply").write_bytes(ply_bytes(y_up_in_mm_far_away(ROOM.pos), kind="double"))
    return tmp_path / "room.ply"


def content(page):
    return json.loads(re.search('application/json">(.*?)</script>', page.read_text("utf-8"))[1])


def test_the_cloud_has_the_scan_and_the_boxes_in_the_scans_frame(run, scan, tmp_path):
    run("detect", scan, "--weights", STARTER_WEIGHTS, "--view", tmp_path / "seen.ply")
    drawn, corners = read_scan(tmp_path / "seen.ply").pos, pgdet.load(STARTER_WEIGHTS)(scan).corners.flatten(0, 1)
    wanted = torch.cat([corners, read_scan(scan).pos[:50]])
    assert len(corners) > 40 and torch.cdist(wanted - drawn[0], drawn - drawn[0]).amin(1).max() < 0.1  # millimetres


def test_the_image_has_each_found_class_in_its_colour(run, scan, tmp_path):
    run("view", scan, "--weights", STARTER_WEIGHTS, "--out", tmp_path / "seen.png")
    pixels = np.array(Image.open(tmp_path / "seen.png"))[..., :3]
    drawn = {label for label in range(8) if (pixels == class_color(label)).all(2).sum() > 50}
    assert drawn == set(pgdet.load(STARTER_WEIGHTS)(scan).labels.tolist())


def test_a_data_sets_scene(run, tmp_path):
    args = "view", "--data=generated", "--scene=val-1", "--out", (page := tmp_path / "page.html")
    run(*args)
    assert [len(panel["wires"]) for panel in content(page)["panels"]] == [len(ROOM.boxes)]
    run(*args, "--weights", STARTER_WEIGHTS, "--layers")
    truth, found = content(page)["panels"]
    assert np.mean([wire["score"] > 0.3 for wire in truth["wires"]]) > 0.8 and "false" not in found["wires"][0]["text"]
    assert [layer["name"] for layer in content(page)["layers"]] == ["Seeds", "Votes"]
    run(*args, "--point-labels")
    assert {each["label"] for each in content(page)["classes"]} == set(ROOM.point_labels.tolist())


def test_votes_and_rays_lie_where_the_boxes_do():
    turned = pgdet.boxes.turn(SimulatedScans("val")[0].pos, torch.tensor(0.5))
    picture = pgdet.load()(turned, layers=True).picture
    seeds, votes = (torch.from_numpy(layer.pos) for layer in picture.layers)
    assert torch.cdist(seeds.double(), turned.double()).amin(1).max() < 1e-3
    assert (torch.cdist(picture.found.boxes[:3, :3].float(), votes).amin(1) < 0.2).all()
    assert points_in_boxes(votes, picture.found.boxes).any(1).sum() > 50

    pipeline, evidence = small_pipeline("surface_biased", ["Postprocessor.min_objectness = 0"]), Evidence()
    pipeline.model.eval()
    found = pipeline.detect(ROOM, np.random.default_rng(0), evidence.add)
    picture = evidence.added_to(Picture("", ROOM.pos, found=found))
    assert "foreground" in picture.layers[0].name and len(picture.rays) == len(found.boxes)
    for rays in picture.rays[::50]:
        reach = np.linalg.norm(rays.ends - rays.start, axis=1)
        assert reach == pytest.approx([reach[0]] * 18, rel=1e-3)


def test_a_huge_scan_makes_a_page_of_bounded_size(tmp_path):
    Picture("", torch.rand(1_300_000, 3) * torch.tensor([50, 50, 0])).save(tmp_path / "page.html")
    assert 19e6 < (tmp_path / "page.html").stat().st_size < 21e6


def test_strays_and_reflections_move_neither_the_view_nor_the_cut():
    reflections, strays = ROOM.pos[::33] * torch.tensor([1, 1, 0]) - torch.tensor([0, 0, 1.9]), 80 * torch.randn(200, 3)
    picture = Picture("", torch.cat([ROOM.pos, reflections, strays]))
    assert picture.cut_height == pytest.approx(2.2, abs=0.1)
    np.testing.assert_allclose(picture.extent[:, :2], torch.stack(ROOM.pos[:, :2].aminmax(dim=0)), atol=0.6)


def test_slips_are_refused(refused, scan, tmp_path):
    out = "--out", tmp_path / "page.html"
    assert "would overwrite the scan" in refused("view", scan, "--out", scan)
    assert "may be a scan" in refused("view", "--data=generated", "--out", scan)
    assert "would overwrite the scan" in refused("detect", scan, "--view", scan)
    assert "one scan" in refused("detect", scan, tmp_path / "b.ply", "--view", out[1])
    assert "name a scan" in refused("view", *out)
    assert "--scene must be" in refused("view", "--data=generated", "--scene=2100", *out)
    assert "--weights" in refused("view", "--data=generated", "--layers", *out)
