import math

import numpy as np
import pytest
import torch
import trimesh
from scipy.spatial.transform import Rotation
from torch_geometric.data import Data

from pgdet import InputError
from pgdet.datasets import GeneratedRooms
from pgdet.survey import even_out, upright
from pgdet.survey.orientation import wall_yaw

ROOMS = GeneratedRooms("val", val_count=12, yawed=False)
STORED_AS = {"z": (0, 0), "y": (-90, 0), "-y": (90, 0), "x": (0, 90)}  # turns about x and y


@pytest.mark.parametrize("up", STORED_AS)
@pytest.mark.parametrize(("unit", "scale"), [("m", 1), ("cm", 100), ("mm", 1000)])
def test_axis_unit_tilt_and_walls_are_found(up, unit, scale):
    for number, scene in enumerate(ROOMS):
        turn, tilt = 7 * number - 38, 4 * (number % 3)
        rotation = Rotation.from_euler("zx", [turn, tilt], True)
        rotation = Rotation.from_euler("xy", STORED_AS[up], True) * rotation
        pos = rotation.apply(scene.pos.double().numpy()) * scale + np.array([5e5, 5e6, 300]) * scale
        with upright(pos) as room:
            assert (room.frame.up, room.frame.unit) == (up, unit)
            assert math.degrees(wall_yaw(room.patches)) == pytest.approx(turn, abs=1)
            assert room.to_scan[:3, 2].numpy() / scale == pytest.approx(rotation.apply([0, 0, 1]), abs=0.01)
            back = (room.scene.pos + room.origin) @ room.to_scan[:3, :3].T + room.to_scan[:3, 3]
            np.testing.assert_allclose(back, pos, atol=1e-5 * scale, rtol=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda pos: pos / 0.3048, "--unit"),
        (lambda pos: pos[pos[:, 2] < 0.03], "--unit"),
        (lambda pos: torch.rand(20000, 3) * 3, "--up"),
        (lambda pos: pos[:, :1].expand(-1, 3), "--up"),
        (lambda pos: torch.ones(999, 3), "--up"),
    ],
    ids=["feet", "a bare floor", "noise", "a line", "a point"],
)
def test_what_the_points_do_not_settle_is_asked_for(change, message):
    with pytest.raises(InputError, match=message), upright(change(ROOMS[0].pos)):
        pass


def test_scans_past_the_limits_are_refused():
    for scale, message in ((300, 300, 1), "limit"), ((1, 1, 5), "storeys"), ((0.01,) * 3, "only"):
        with pytest.raises(InputError, match=message), upright(ROOMS[0].pos * torch.tensor(scale), "z", "m"):
            pass


def test_missing_returns_are_dropped_and_counted(caplog):
    pos = ROOMS[0].pos
    with upright(torch.cat([torch.zeros(30000, 3), pos, torch.full((7, 3), torch.nan)])) as room:
        assert torch.equal(room.scene.pos, pos)
    assert caplog.messages == ["left out 7 points that are NaN or infinite and 30,000 points that are stored as zeros"]


def test_a_coarse_mesh_is_sampled_evenly_and_a_fine_one_keeps_its_vertices():
    def as_scan(mesh):
        pos = torch.tensor(mesh.vertices)
        return Data(pos=pos * 1000, face=torch.tensor(mesh.faces.T), color=pos / 10 + 0.5)

    box = trimesh.creation.box([6, 5, 2.5])
    with upright(as_scan(box)) as room:
        pos = room.scene.pos
        assert ((pos.abs() / torch.tensor([3, 2.5, 1.25])).amax(1) - 1).abs().max() < 1e-5
        assert (pos[:, 2] < -1.2499).float().mean() == pytest.approx(30 / 115, abs=0.01)
        torch.testing.assert_close(room.scene.color, pos / 10 + 0.5)
    fine = box.subdivide_to_size(0.15)
    with upright(as_scan(fine)) as room:
        np.testing.assert_allclose(room.scene.pos, fine.vertices, atol=1e-6)


def test_dense_places_are_thinned_and_sparse_ones_are_not():
    sparse, dense = torch.rand(4000, 3) * torch.tensor([4, 5, 0]), torch.rand(400_000, 3) * torch.tensor([-4, 5, 0])
    x = even_out(Data(pos=torch.cat([sparse, dense])), 16_000, np.random.default_rng(0)).pos[:, 0]
    assert len(x) == pytest.approx(20_000, rel=0.03)
    assert (x > 0).sum() > 0.95 * len(sparse)


def test_points_beside_a_coarse_mesh_are_kept():
    box, inside = trimesh.creation.box([9, 9, 3]), ROOMS[0].pos.double() - torch.tensor([0, 0, 1.5])
    with upright(Data(pos=torch.cat([torch.tensor(box.vertices), inside]), face=torch.tensor(box.faces.T))) as room:
        torch.testing.assert_close(room.scene.pos[-len(inside) :], inside.float())


def test_a_corridor_is_not_laid_on_its_wall():
    shell = trimesh.creation.box([12, 2, 3]).apply_translation([6, 1, 1.5])
    seats = [trimesh.creation.icosphere(radius=0.35).apply_translation([x, 0.5, 0.35]) for x in range(1, 12, 2)]
    with upright(trimesh.sample.sample_surface(trimesh.util.concatenate([shell, *seats]), 50_000, seed=0)[0]) as room:
        assert room.frame.up == "z"
