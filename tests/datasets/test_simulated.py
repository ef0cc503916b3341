import itertools
import math

import numpy as np
import pytest
import torch

from pgdet.boxes import iou
from pgdet.datasets import SimulatedScans
from pgdet.datasets.simulated import scanner, surfaces, walls
from pgdet.datasets.simulated.things import Dice, Part


@pytest.fixture(scope="module")
def scans():
    return list(SimulatedScans("val", val_count=80, points=8000))


def table(*parts):
    return np.array([[*part, 0, 0, 0, 0] for part in parts], float)


def test_a_scan_follows_from_its_split_seed_and_number():
    first, again, *others = (
        SimulatedScans(split, points=2000, seed=seed)[index].pos[:500]
        for split, seed, index in [("val", 0, 3), ("val", 0, 3), ("train", 0, 3), ("val", 1, 3), ("val", 0, 4)]
    )
    assert torch.equal(first, again) and not any(torch.equal(first, other) for other in others)


def test_boxes_enclose_just_what_was_seen_and_points_have_their_class(scans):
    point_names = [name.replace("other furniture", "garbage bin") for name in SimulatedScans.point_classes.names]
    for scan in scans[:20]:
        for row, (box, label) in enumerate(zip(scan.boxes, scan.labels, strict=True)):
            low, high = scan.pos[scan.instance == row].aminmax(dim=0)
            torch.testing.assert_close(box, torch.cat([(low + high) / 2, high - low, torch.zeros(1)]))
            (own,) = scan.point_labels[scan.instance == row].unique()
            assert point_names[own] == SimulatedScans.classes.names[label]


def test_every_class_is_there_at_about_its_published_size(scans):
    boxes, labels = torch.cat([scan.boxes for scan in scans]), torch.cat([scan.labels for scan in scans])
    for label, size in enumerate(SimulatedScans.classes.mean_sizes):
        assert 0.6 < boxes[labels == label, 3:6].mean(0).norm() / math.hypot(*size) < 1.6, label


def test_chairs_are_tucked_under_tables_and_some_rooms_have_a_ceiling(scans):
    chair, table = map(SimulatedScans.classes.names.index, ("chair", "table"))
    assert sum(bool(iou(s.boxes[s.labels == chair], s.boxes[s.labels == table]).any()) for s in scans) > 10
    assert 0 < sum(((s.pos[:, 2] > 2.3) & (s.point_labels == 0)).float().mean() > 0.06 for s in scans) < len(scans) / 2


@pytest.mark.parametrize(("form", "power"), [({"soft": 1}, (2, 2, 2)), ({"round": 1}, (2, 2, math.inf))])
def test_a_box_rounds_to_a_sphere_or_a_cylinder(form, power):
    counts = np.array([[50] * 4 + [0] * 6])
    draws = np.random.default_rng(0).uniform(-1, 1, (200, 3)).astype(np.float32)
    points = surfaces.sample(table(Part(-1, 1, -1, 1, -1, 1, **form)), counts, draws)
    np.testing.assert_allclose((np.abs(points[:, :3]) ** np.array(power)).sum(1), 1, atol=1e-5)


def test_a_screen_casts_its_shadow_and_shows_no_back():
    wall, screen = Part(0, 0, -2, 2, 0, 2), Part(1, 1.1, -0.5, 0.5, 0, 2)
    camera = np.array([[2.2, 0, 1, -1, 0, -1, 1, 9, 0]], float)
    pos, part = scanner.scan(table(wall, screen), np.ones(2), camera, 20000, np.random.default_rng(0))
    sideways = np.abs(pos[part == 0, 1])
    assert sideways.min() == pytest.approx(1, abs=0.15) and sideways.max() > 1.9  # by similar triangles
    assert pos[part == 1, 0].min() > 1.05


def few(count=12, **settings):
    return list(SimulatedScans("val", val_count=count, points=8000, **settings))


def test_a_share_leaves_the_other_scans_as_they_are(scans):
    same = [torch.equal(one.pos, other.pos) for one, other in zip(scans, few(24, crooked=0.5), strict=False)]
    assert 6 <= sum(same) <= 18


def test_vacant_rooms_have_no_boxes_and_cropped_ones_no_top(scans):
    shell = {SimulatedScans.point_classes.names.index(name) for name in ("wall", "floor")} | {0}
    assert all(len(scan.boxes) == 0 and set(scan.point_labels.tolist()) <= shell for scan in few(vacant=1))
    whole, cropped = ([scan.pos[:, 2].max() for scan in each] for each in (scans[:12], few(cropped=1)))
    assert max(cropped) < 2.5 < max(whole)


def test_pictures_may_count_as_wall(scans):
    picture, labelled = SimulatedScans.classes.names.index("picture"), scans[:12]
    assert any(picture in scan.labels for scan in labelled)
    for scan, without in zip(labelled, few(pictures=False), strict=True):
        assert torch.equal(without.boxes, scan.boxes[scan.labels != picture])


def test_crooked_walls_leave_the_rectangle():
    def stray(scan):
        """How far the wall's points are from the sides of the rectangle around them."""
        plan = scan.pos[scan.point_labels == SimulatedScans.point_classes.names.index("wall"), :2]
        return torch.minimum(plan - plan.amin(0), plan.amax(0) - plan).amin(1).median()

    square, crooked = (np.median([*map(stray, few(vacant=1, single_frames=0, crooked=share))]) for share in (0, 1))
    assert square < 0.06 and crooked > 0.15


def test_an_uneven_wall_covers_its_stretch_and_steps_back_without_gaps():
    parts = walls.uneven(Dice(3), -4, 4, 2.5)
    bays = [part for part in parts if part.x0 == part.x1 and part.y0 < part.y1]
    returns = {part.y0: (part.x0, part.x1) for part in parts if part.y0 == part.y1}
    assert (bays[0].y0, bays[-1].y1) == (-4, 4) and len({bay.x0 for bay in bays}) > 1
    for left, right in itertools.pairwise(bays):
        assert left.y1 == right.y0 and returns[left.y1] == tuple(sorted([left.x0, right.x0]))


def test_a_far_door_in_a_crooked_raw_frame_counts_as_wall(monkeypatch):
    door = SimulatedScans.classes.names.index("door")
    near = sum((scan.labels == door).sum() for scan in few(80, crooked=1, single_frames=1))
    monkeypatch.setattr("pgdet.datasets.simulated.scans._DOOR_RANGE", math.inf)
    assert 0 < near < sum((scan.labels == door).sum() for scan in few(80, crooked=1, single_frames=1))
