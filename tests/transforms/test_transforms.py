import numpy as np
import pytest
import torch

from pgdet.boxes import points_in_boxes
from pgdet.datasets import GeneratedRooms
from pgdet.transforms import Augmentation, Preprocessor, RandomColor, RandomMirror, RandomScale, RandomTurn


@pytest.fixture(scope="module")
def room():
    return GeneratedRooms("val")[0]


@pytest.mark.parametrize("step", [RandomMirror("x"), RandomMirror("y"), RandomTurn(), RandomScale()])
def test_boxes_move_with_their_points(room, step):
    before, inside = room.clone(), points_in_boxes(room.pos, room.boxes)
    results = [step(room, np.random.default_rng(seed)) for seed in range(6)]
    assert any(not torch.equal(moved.pos, room.pos) for moved in results)
    for moved in results:
        assert (points_in_boxes(moved.pos, moved.boxes) != inside).sum() <= 2  # Points on a face may round away.
    assert torch.equal(room.pos, before.pos) and torch.equal(room.boxes, before.boxes)


def test_a_mirrored_box_faces_the_mirrored_way(room):
    def facing(scene):
        return torch.stack([scene.boxes[:, 6].cos(), scene.boxes[:, 6].sin()], dim=1)

    for seed in range(8):
        moved = RandomMirror()(room, np.random.default_rng(seed))
        torch.testing.assert_close(facing(moved), facing(room) * (moved.pos[0, :2] / room.pos[0, :2]))


def test_features_are_colour_then_height_above_the_floor(room):
    scene = Preprocessor(500, color=True, color_mean=(0.1, 0.2, 0.3), color_scale=2)(room)
    rows = (scene.pos.unsqueeze(1) == room.pos).all(2).nonzero()[:, 1]
    assert len(rows.unique()) == 500 and not torch.equal(rows, rows.sort().values)
    torch.testing.assert_close(scene.x[:, :3], 2 * (room.color[rows] - torch.tensor([0.1, 0.2, 0.3])))
    torch.testing.assert_close(scene.x[:, 3], room.pos[rows, 2] - room.pos[:, 2].quantile(0.0099))
    assert torch.equal(scene.instance, room.instance[rows])


def test_heights_scale_with_the_scene(room):
    scene = Preprocessor(50).sample(room, np.random.default_rng(0))
    torch.testing.assert_close(RandomScale(2, 2)(scene).height, 2 * scene.height)


def test_colour_steps_run_only_on_colour(room):
    augmentation = Augmentation(color_steps=[RandomColor()])
    color = augmentation(room).color
    black = (color == 0).all(1)
    assert black.float().mean().item() == pytest.approx(0.3, abs=0.02)
    assert 0 < (color - room.color)[~black].abs().max() <= 0.2 + 0.05 + 0.025
    assert "color" not in augmentation(Preprocessor(50)(room))
