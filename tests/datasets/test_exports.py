"""Other tools' layouts, written here in their documented structure."""

import pickle

import numpy as np
import pytest
import scipy.io
import torch

from pgdet import InputError
from pgdet.datasets import GeneratedRooms, open_dataset
from tests.helpers import flags

TURN_AND_SHIFT = np.array([[0.0, -1, 0, 5], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def write_index(path, layout, scenes):
    def item(file, boxes, labels, more):
        if layout == "list":
            annos = {"gt_boxes_upright_depth": np.array(boxes), "class": np.array(labels)} if len(boxes) else {}
            return {"pts_path": f"points/{file}", "annos": {"gt_num": len(boxes), **annos, **more}}
        instances = [{"bbox_3d": list(box), "bbox_label_3d": label} for box, label in zip(boxes, labels, strict=True)]
        return {"lidar_points": {"lidar_path": file}, **({"instances": instances} if instances else {}), **more}

    items = [item(*scene) for scene in scenes]
    path.write_bytes(pickle.dumps(items if layout == "list" else {"metainfo": {}, "data_list": items}))


def write_bin(path, array):
    path.parent.mkdir(exist_ok=True)
    array.tofile(path)


@pytest.mark.parametrize("layout", ["list", "dictionary"])
def test_mmdet3d_scannet(tmp_path, layout):
    for name in "a.bin", "b.bin":
        write_bin(
            tmp_path / "points" / name, np.float32([[0, 0, 0, 255, 0, 0], [1, 1, 1, 0, 0, 0], [9, 9, 9, 0, 0, 0]])
        )
        write_bin(tmp_path / "instance_mask" / name, np.int64([4, 4, 1]))
        write_bin(tmp_path / "semantic_mask" / name, np.int64([5, 5, 1]))
    chair = "a.bin", [[4.5, 0.5, 0.5, 1, 1, 1]], [2], {"axis_align_matrix": TURN_AND_SHIFT}
    write_index(tmp_path / "scannet_infos_train.pkl", layout, [chair, ("b.bin", [], [], {})])
    write_index(tmp_path / "scannet_infos_val.pkl", layout, [("c.bin", [], [], {})])
    first, second = open_dataset(tmp_path, "train")
    assert (first.pos[:2].tolist(), first.color[0].tolist()) == ([[5, 0, 0], [4, 1, 1]], [1, 0, 0])
    assert (first.labels.tolist(), first.instance.tolist(), first.point_labels.tolist()) == ([2], [0, 0, -1], [3, 3, 1])
    assert (second.pos[1].tolist(), second.boxes.shape) == ([1, 1, 1], (0, 7))
    with pytest.raises(InputError, match="lacks 1 of the 1 scans"):
        open_dataset(tmp_path, "val")


@pytest.mark.parametrize(
    ("layout", "sign", "heading"), [("list", -1, "cw"), ("list", 1, "ccw"), ("dictionary", 1, "ccw")]
)
def test_mmdet3d_sunrgbd_angles_get_the_sign_that_fits_the_points(tmp_path, layout, sign, heading):
    rooms = list(GeneratedRooms("val", val_count=3))
    for room in rooms:
        write_bin(tmp_path / f"points/{room.name}.bin", torch.hstack([room.pos, room.color]).numpy())
    entries = [
        (f"{room.name}.bin", room.boxes.numpy() * [1, 1, 1, 1, 1, 1, sign], room.labels.tolist(), {}) for room in rooms
    ]
    write_index(tmp_path / "sunrgbd_infos_val.pkl", layout, entries)
    scenes = open_dataset(tmp_path, "val")
    assert f"with {heading} headings" in scenes.description
    assert torch.equal(scenes[1].boxes, rooms[1].boxes)

    write_index(tmp_path / "sunrgbd_infos_val.pkl", layout, [("val-0.bin", [[0, 0, 0, 99, 99, 99, 0.5]], [0], {})])
    with pytest.raises(InputError, match="--heading"):
        open_dataset(tmp_path, "val")
    assert open_dataset(tmp_path, "val", heading="cw")[0].boxes[0, 6] == -0.5


def test_pointnet2_pickles_train_a_labeller_and_no_detector(tmp_path, run, refused):
    rooms = list(GeneratedRooms("val", val_count=2))
    lists = [room.pos.numpy() for room in rooms], [room.point_labels.numpy().astype("u1") for room in rooms]
    (tmp_path / "scannet_train.pickle").write_bytes(b"".join(pickle.dumps(each, 2) for each in lists))
    assert torch.equal(open_dataset(tmp_path, "train")[1].point_labels, rooms[1].point_labels)
    train = "train", "--data", tmp_path, "--out", tmp_path / "run", "--gin_param=Recipe.epochs = 1"
    assert "needs boxes" in refused(*train, "--gin_file=experiments/votenet_scannet.gin")
    run(*train, *flags(["models/labeller.gin"], ["Blocks.points = 1024", "Recipe.batch_size = 4"]))
    assert (tmp_path / "run/weights.safetensors").exists()


def test_the_matlab_steps_output(tmp_path):
    home = tmp_path / "sunrgbd_trainval"
    lines = {
        "label": "lamp 0 0 1 1 0 0 0 1 1 1 1 0\r\n\r\nnight_stand 0 0 1 1 1 2 3 0.5 1 1.5 0 -1\r\n",
        "label_v1": "",
    }
    for folder, text in {**lines, "depth": ""}.items():
        (home / folder).mkdir(parents=True)
        (home / folder / "000007.txt").write_text(text)
    scipy.io.savemat(home / "depth/000007.mat", {"instance": np.full((4, 6), 0.5, "f4")})
    (home / "train_data_idx.txt").write_text("7\n")
    with pytest.raises(InputError, match="--labels v1"):
        open_dataset(tmp_path, "train")
    scenes = open_dataset(tmp_path, "train", labels="v2")
    assert "v2 labels" in scenes.description and scenes[0].labels.tolist() == [7]
    np.testing.assert_allclose(scenes[0].boxes, [[1, 2, 3, 2, 1, 3, -np.pi / 2]])
    assert open_dataset(home, "train", labels="v1")[0].boxes.shape == (0, 7)
    with pytest.raises(InputError, match="--up has no effect"):
        open_dataset(home, "train", up="y")
