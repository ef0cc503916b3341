import numpy as np
import pytest
import torch

import pgdet
from benchmarks.frames import floor_of, floor_score
from pgdet.boxes import iou, turn
from pgdet.datasets import GeneratedRooms
from pgdet.survey import Tiling, upright
from tests.helpers import STARTER_WEIGHTS

ROOMS = GeneratedRooms("val", val_count=20, yawed=False, points=50_000)


@pytest.fixture(scope="module")
def floor():
    return floor_of(ROOMS, 900_000, gap=0.1)


def test_each_point_has_one_core_and_tiles_hold_their_margins(floor):
    with upright(turn(floor.pos, torch.tensor(0.5))) as room:
        tiles, pos = Tiling()(room), room.scene.pos.numpy()
    assert (sum(tile.owns(pos, 0).astype(int) for tile in tiles) == 1).all()
    for tile in tiles:
        assert np.isin(np.flatnonzero(tile.owns(pos, 0.6)), tile.rows).mean() > 0.995
        assert len(np.unique(np.floor(pos[tile.rows, :2] * 4), axis=0)) / 16 < 55


def test_strays_are_in_no_tile():
    pos = ROOMS[0].pos
    strays = torch.randn(300, 3) * torch.tensor([1e2, 1e4, 1e30]).repeat_interleave(100).unsqueeze(1)
    strays[::2, 2] = 1
    below = torch.rand(300, 3) - torch.tensor([0, 0, 20])
    with upright(torch.cat([strays, below, pos])) as room:
        (tile,) = Tiling()(room)
        kept = room.scene.pos[tile.rows]
    assert len(kept) > 0.999 * len(pos) and kept.abs().max() <= pos.abs().max()


def test_a_floor_is_detected_as_well_as_its_rooms_and_each_object_once(floor):
    predictor = pgdet.load(STARTER_WEIGHTS)
    alone = np.mean([floor_score(predictor(room.pos), room) for room in ROOMS])
    found = predictor(floor.pos)
    assert floor_score(found, floor) > alone - 10
    assert iou(found.boxes, found.boxes).triu(1).max() <= 0.15
    assert found.scores.tolist() == sorted(found.scores.tolist(), reverse=True)


def test_what_lies_below_the_floor_is_in_no_tile():
    pos = ROOMS[0].pos
    low = pos[(pos[:, 2] > 0.3) & (pos[:, 2] < 0.9)]
    reflections, ground = (
        low[:: len(low) // 800] * torch.tensor([1, 1, -1]),
        torch.rand(800, 3) * torch.tensor([2, 2, 0]),
    )
    for more in reflections, ground + torch.tensor([4, 0, -0.8]), ground + torch.tensor([4, 0, -3]):
        with upright(torch.cat([pos, more])) as room:
            (tile,) = Tiling()(room)
            assert tile.rows.max() < len(pos) < 1.001 * len(tile.rows)


def test_a_slope_too_slight_for_a_room_is_levelled_over_a_storey(floor):
    with upright(floor.pos) as room:
        assert torch.equal(room.to_scan, torch.eye(4).double())
    with upright(floor.pos + floor.pos[:, :1] * torch.tensor([0, 0, 0.025])) as room:
        assert room.frame.vertical == pytest.approx((-0.025, 0, 1), abs=0.002)
