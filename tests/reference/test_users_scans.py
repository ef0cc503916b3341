"""Scans as users bring them, and real rooms stored in other ways."""

import json

import numpy as np
import pytest

import pgdet
from benchmarks.frames import CHANGES, MAX_FLOOR_COST, MAX_FRAME_COST, changed_score, floor_of, floor_score
from pgdet.datasets import open_dataset
from pgdet.io import read_scan

# The number of points, their extent, and whether they have colours.
FILES = {
    "807-60.ply": (184747, (7.33, 3.11, 8.587), True),
    "dot3d_1103_2__.ply": (56101, (3743.151, 1352.173, 2372.954), False),
    "input_pc_sunrgbd.ply": (20000, (3.807, 4.521, 2.055), False),
    "office_chairs.ply": (87951, (8.153, 5.78, 5.079), True),
    "RealSense8.ply": (31395, (5.473, 3.475, 3.047), True),
    "room.pcd": (62296, (11.811, 9.378, 5.797), False),
    "room.xyz": (37062, (4.856, 3.643, 4.225), False),
    "A_B.e57": (6, (2.313, 3.407, 1.274), True),
    "bunnyInt19.e57": (30571, (0.156, 0.147, 0.121), False),
    "tinyCartesianFloatRgb.e57": (2090, (3.005, 3.002, 3.007), True),
    **dict.fromkeys(["extrabytes.las", "simple.las", "simple.laz"], (1065, (3362.7, 4635.73, 179.79), True)),
    "plane.laz": (28185, (2.24, 1.97, 0.04), False),
    "test1_4.las": (1000, (501.231, 5.27, 6.32), False),
    **dict.fromkeys(["ascii.pcd", "binary.pcd", "binary_compressed.pcd"], (213, (1.947, 0.672, 0), True)),
    "ascii_with_underscore.pcd": (213, (1.947, 0.672, 0), False),
    **dict.fromkeys(["ascii_multi_count.pcd", "ascii_organized.pcd"], (8, (1, 1, 1), False)),
    **dict.fromkeys(["diamond.ply", "diamond_ascii.ply"], (6, (1, 1, 1), True)),
    "test.pts": (19, (29.031, 22.527, 1.991), True),
}


def test_every_sample_is_read(reference):
    paths = [path for folder in ("scans", "format_samples") for path in reference.glob(f"data/{folder}/*/*")]
    assert {path.name for path in paths} == set(FILES)
    for path in paths:
        scan, (count, extent, colored) = read_scan(path), FILES[path.name]
        assert (len(scan.pos), "color" in scan) == (count, colored), path
        assert np.ptp(scan.pos.numpy(), axis=0) == pytest.approx(extent, abs=1e-3), path


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("ply/807-60.ply", ("y", "m")),
        ("ply/dot3d_1103_2__.ply", ("y", "mm")),
        ("ply/input_pc_sunrgbd.ply", ("z", "m")),
        ("ply/office_chairs.ply", ("z", "m")),
        ("ply/RealSense8.ply", ("y", "m")),
        ("pcd/room.pcd", ("z", "m")),
        ("text/room.xyz", ("y", "m")),
    ],
)
def test_rooms_need_no_flag(run, reference, scan2cap, tmp_path, name, frame):
    printed = run("detect", reference / "data/scans" / name, "--weights", scan2cap, "--out", tmp_path / "a.json")
    found = json.loads((tmp_path / "a.json").read_text())
    assert (found["up"], found["unit"]) == frame and found["detections"]
    assert ("13,573 points" in printed.err) == name.endswith(".pcd")


def test_neither_frame_nor_size_costs_accuracy(scan2cap, scannet):
    """The benchmark has each change on its own, and a floor of 20 million points."""
    predictor, scenes = pgdet.load(scan2cap), list(open_dataset(scannet, "all"))
    clean, changed = (
        np.mean([changed_score(predictor, scenes, CHANGES[name], seed) for seed in range(4)])
        for name in ("as exported", "all at once")
    )
    assert changed >= clean - MAX_FRAME_COST > 50
    floor = floor_of(scenes, 2_400_000)
    assert floor_score(predictor(floor.pos, min_score=0.05), floor) >= clean - MAX_FLOOR_COST
