import math

import numpy as np
import pytest
import torch

from pgdet import InputError
from pgdet.boxes import iou, points_in_boxes
from pgdet.datasets import GeneratedRooms, open_dataset


def write_scannet(folder, name, boxes=((0, 0, 0, 1, 1, 1, 5), (5, 0, 0, 1, 1, 1, 5))):
    """A wall, and a chair whose instance is the only one that the export's subsampling kept."""
    folder.mkdir(exist_ok=True)
    points = np.float32([[9, 9, 9, 0, 0, 0], [4.5, -0.5, -0.5, 255, 0, 0], [5.5, 0.5, 0.5, 255, 0, 0]])
    arrays = {
        "vert": points,
        "ins_label": np.uint32([1, 7, 7]),
        "sem_label": np.uint32([1, 5, 5]),
        "bbox": np.float64(boxes),
    }
    for kind, array in arrays.items():
        np.save(folder / f"{name}_{kind}.npy", array)


def write_sunrgbd(folder):
    folder.mkdir()
    np.savez(folder / "000001_pc.npz", pc=np.zeros((4, 6), np.float32))
    np.save(folder / "000001_bbox.npy", np.array([[1, 2, 3, 0.5, 1, 1.5, 0.25, 4]]))


def test_scannet_instances_find_their_boxes(tmp_path):
    write_scannet(tmp_path, "a")
    write_scannet(tmp_path, "b", boxes=[])
    first, second = open_dataset(tmp_path, "train")
    assert (first.instance.tolist(), first.labels.tolist(), first.color[1].tolist()) == ([-1, 1, 1], [2, 2], [1, 0, 0])
    assert (second.boxes.shape, second.instance.tolist()) == ((0, 7), [-1, -1, -1])


def test_scannet_splits(tmp_path):
    for name in "abc":
        write_scannet(tmp_path / "export", name)
    (tmp_path / "meta_data").mkdir()
    (tmp_path / "meta_data/scannetv2_train.txt").write_text("a\r\n\r\nc\r\n", encoding="utf-8-sig")
    (tmp_path / "meta_data/scannetv2_val.txt").write_text("b\nd\n")
    assert [scene.name for scene in open_dataset(tmp_path / "export", "train")] == ["a", "c"]
    assert len(open_dataset(tmp_path / "export", "all")) == 3
    with pytest.raises(InputError, match=r"lacks 1 of the 2 scans.*such as d"):
        open_dataset(tmp_path / "export", "val")


def test_all_of_scannet_is_never_taken_for_one_split(tmp_path):
    for number in range(1513):
        (tmp_path / f"{number}_vert.npy").touch()
    with pytest.raises(InputError, match="--split all"):
        open_dataset(tmp_path, "val")


def test_sunrgbd_boxes_are_converted(tmp_path):
    write_sunrgbd(tmp_path / "votes_v1_val")
    (scene,) = open_dataset(tmp_path, "val")
    assert (scene.boxes.tolist(), scene.labels.tolist()) == ([[1, 2, 3, 1, 2, 3, -0.25]], [4])


def test_sunrgbd_label_versions_are_not_mixed(tmp_path):
    write_sunrgbd(tmp_path / "votes_v1_val")
    write_sunrgbd(tmp_path / "votes_v2_val")
    with pytest.raises(InputError, match="several exports"):
        open_dataset(tmp_path, "val")


@pytest.mark.parametrize("yawed", [True, False])
def test_generated_boxes_are_tight_and_apart(yawed):
    rooms = list(GeneratedRooms("train", train_count=25, yawed=yawed))
    for room in rooms:
        owned = room.instance >= 0
        margin = torch.tensor([0, 0, 0, 0.12, 0.12, 0.12, 0])
        own_boxes = room.boxes[room.instance[owned]].unsqueeze(1)
        assert points_in_boxes(room.pos[owned], own_boxes + margin).all()
        assert points_in_boxes(room.pos[owned], own_boxes - margin).float().mean() < 0.5
        assert (iou(room.boxes, room.boxes).triu(1) < 1e-5).all()
    assert torch.cat([room.labels for room in rooms]).unique().tolist() == list(range(8))
    assert torch.cat([room.boxes[:, 6] % (math.pi / 2) for room in rooms]).any() == yawed


def test_generated_rooms_depend_on_seed_split_and_number_alone():
    first = GeneratedRooms("train")[3]
    assert torch.equal(first.pos, GeneratedRooms("train", train_count=4)[3].pos)
    for other in GeneratedRooms("val")[3], GeneratedRooms("train", seed=1)[3], GeneratedRooms("train")[4]:
        assert not torch.equal(first.boxes, other.boxes)
