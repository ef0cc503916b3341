import numpy as np
import pytest
import torch

import pgdet
from pgdet import InputError
from pgdet.boxes import iou
from pgdet.datasets import GeneratedRooms
from tests.helpers import STARTER_WEIGHTS, ply_bytes


@pytest.fixture(scope="module")
def predictor():
    return pgdet.load(STARTER_WEIGHTS)


@pytest.fixture(scope="module")
def room():
    return GeneratedRooms("val")[1]


def test_finds_each_object_once(predictor, room):
    found = predictor(room.pos)
    matches = (iou(found.boxes, room.boxes) > 0.25) & (found.labels.unsqueeze(1) == room.labels)
    assert matches.sum(0).max() == 1
    assert matches.sum() >= 0.8 * max(len(found), len(room.boxes))
    assert found.scores.tolist() == sorted(found.scores.tolist(), reverse=True) and found.scores.min() >= 0.3
    assert (found.boxes.dtype, found.corners.dtype) == (torch.float64, torch.float64)
    assert torch.equal(found.to_scan, torch.eye(4).double())


def test_arrays_tensors_and_files_agree(predictor, room, tmp_path):
    (tmp_path / "room.ply").write_bytes(ply_bytes(room.pos))
    with_gaps = np.insert(room.pos.numpy(), [0, 50], np.nan, axis=0)
    expected = predictor(room.pos).records()
    for scan in tmp_path / "room.ply", torch.cat([room.pos, room.color], dim=1), with_gaps, room:
        assert predictor(scan).records() == expected


@pytest.mark.parametrize(
    ("up", "unit", "store"),
    [
        ("z", "m", lambda x, y, z: (x + 500_000, y + 5_000_000, z + 300)),
        ("Y", "mm", lambda x, y, z: (1000 * x, 1000 * z, -1000 * y)),
        ("-y", "cm", lambda x, y, z: (100 * x, -100 * z, 100 * y)),
        ("x", "m", lambda x, y, z: (z, y, -x)),
        ("-x", "m", lambda x, y, z: (-z, y, x)),
        ("-z", "ft", lambda x, y, z: (x / 0.3048, -y / 0.3048, -z / 0.3048)),
    ],
)
def test_results_are_in_the_scans_own_frame(predictor, room, up, unit, store):
    def stored(pos):
        return torch.stack(store(*pos.double().unbind(-1)), dim=-1)

    pos = (room.pos * 4096).round() / 4096  # exact in float32 after a shift, too
    expected, found = predictor(pos), predictor(stored(pos), up=up, unit=unit)
    torch.testing.assert_close(found.corners, stored(expected.corners), rtol=0, atol=2e-3 * found.to_scan[:3, 0].norm())
    for record in found.records():
        center, size, rotation, corners = (np.array(record[key]) for key in ("center", "size", "rotation", "corners"))
        np.testing.assert_allclose(np.abs((corners - center) @ rotation), np.tile(size / 2, (8, 1)), atol=1e-6)
        assert np.linalg.det(rotation) == pytest.approx(1)


def test_nothing_found(predictor, room):
    found = predictor(room.pos, min_score=1)
    assert (found.records(), found.corners.shape) == ([], (0, 8, 3))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda pos: pos[:5], "only 5 usable points"),
        (lambda pos: pos * torch.nan, "only 0 usable points"),
        (lambda pos: pos.T, "only 3 usable points"),
        (lambda pos: pos[:, :2], "shape"),
        (lambda pos: pos * 10_000, "--unit"),
        (lambda pos: pos / 1000, "--unit"),
        (lambda pos: pos + torch.tensor([5e5, 5e6, 300]), "double precision"),
        (lambda pos: [[1, 2, 3], [1, 2]], "one length"),
    ],
)
def test_bad_clouds_are_refused(predictor, room, change, message):
    with pytest.raises(InputError, match=message):
        predictor(change(room.pos))
