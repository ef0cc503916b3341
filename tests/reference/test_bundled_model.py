import math

import numpy as np
import pytest
import shapely
import torch

import pgdet
from benchmarks.real_rooms import MAIN_TARGET, OVERALL_TARGET, scores
from pgdet.datasets import open_dataset
from pgdet.io.benchmark_classes import SCANNET


def test_it_is_small_and_has_scannets_classes():
    assert pgdet.BUNDLED_WEIGHTS.stat().st_size <= 8e6 and pgdet.load().class_names == SCANNET.names


def test_it_finds_real_furniture(scannet):
    result = scores(pgdet.BUNDLED_WEIGHTS, open_dataset(scannet, "all"), 3)
    assert result["main classes"] >= MAIN_TARGET and result["all classes"] >= OVERALL_TARGET


# The numbers of chairs are model-labelled, from pictures of the scans.
@pytest.mark.parametrize(("name", "least"), [("office_chairs", 7), ("dot3d_1103_2__", 1), ("input_pc_sunrgbd", 4)])
def test_it_finds_the_chairs_in_users_scans(reference, name, least):
    records = pgdet.load()(reference / f"data/scans/ply/{name}.ply").records()
    assert least <= sum(record["label"] == "chair" for record in records) <= least + 3


@pytest.mark.parametrize("noise", [0.002, 0.008, 0.015])
def test_it_finds_nothing_on_bare_walls_and_floors(noise):
    predictor = pgdet.load()
    for seed in range(15, 26):
        torch.manual_seed(seed)
        pos, side = torch.rand(50000, 3), torch.randint(5, (50000,))
        pos[torch.arange(50000), side // 2] = (side % 2).float()
        assert not predictor(pos * torch.tensor([5, 4, 2.5]) + noise * torch.randn_like(pos)).records()


def test_it_finds_nothing_on_the_wavy_walls_of_a_depth_frame(reference):
    predictor, inset_panel = pgdet.load(), (-1.53, 3.81)  # That is no bare wall, whatever else it is.
    for seed in range(5):
        for record in predictor(reference / "data/scans/ply/input_pc_sunrgbd.ply", seed=seed).records():
            assert record["label"] in ("chair", "table") or math.dist(record["center"][:2], inset_panel) < 0.3


def empty_room(rng):
    """Its walls are not square, each has a step of up to 15 cm, and they end at about the height of a door."""
    corners, plan = [[0, 0], [1, 0], [1, 1], [0, 1]] * rng.uniform(3, 6, 2) + rng.normal(0, 0.3, (4, 2)), []
    for start, end in zip(corners, np.roll(corners, -1, 0), strict=True):
        at, along = start + rng.uniform(0.2, 0.8) * (end - start), (end - start) / math.dist(start, end)
        step = along[::-1] * (1, -1) * rng.uniform(-0.15, 0.15)
        plan += [start, at, at + step, end + step]
    ring, height = shapely.LinearRing(plan), rng.uniform(1.9, 2.6)
    outline, spots = np.array(ring.coords), ring.length * rng.random(int(900 * ring.length * height))
    marks = np.r_[0, np.linalg.norm(np.diff(outline, axis=0), axis=1).cumsum()]
    walls = np.column_stack(
        [*(np.interp(spots, marks, axis) for axis in outline.T), rng.uniform(0, height, len(spots))]
    )
    floor = rng.uniform((-1, -1, 0), (7, 7, 0), (57000, 3))
    pos = np.vstack([walls, floor[shapely.contains_xy(shapely.Polygon(plan), floor[:, :2])]])
    return pos + rng.normal(0, rng.uniform(0.002, 0.015), pos.shape)


def test_it_seldom_takes_a_step_in_a_wall_for_a_door():
    predictor, rooms = pgdet.load(), (empty_room(np.random.default_rng(seed)) for seed in range(100, 200))
    assert sum(len(predictor(room, up="z", unit="m")) > 0 for room in rooms) <= 20
