"""Real files of both benchmarks, against what the authors' scripts made of them."""

import shutil

import numpy as np
import pytest
import scipy.io
import torch

from pgdet.datasets import open_dataset
from pgdet.datasets.matlab_export import read_label_file
from pgdet.datasets.raw_sunrgbd import _relative
from pgdet.datasets.sunrgbd import sunrgbd_scene
from pgdet.ops import knn
from pgdet.survey import upright
from tests.raw_files import sunrgbd_frame, write_sunrgbd_metadata


def test_raw_scannet_and_mmdet3d_agree_with_the_export(run, reference, scannet, tmp_path):
    run("prepare", "--data", reference / "data/scannet/raw", "--out", tmp_path)
    (raw,), export = open_dataset(tmp_path, "train"), open_dataset(scannet, "all")[0]
    (mmdet3d,) = open_dataset(reference / "data/scannet/mmdet3d", "all")
    assert len(raw.boxes) == 27
    for other in export, mmdet3d:
        torch.testing.assert_close((raw.boxes, raw.labels), (other.boxes, other.labels), atol=1e-5, rtol=0)
    torch.testing.assert_close((raw.pos, raw.color), (mmdet3d.pos, mmdet3d.color), atol=1e-5, rtol=0)
    rows = knn(raw.pos, export.pos, 1)[0]
    assert (raw.instance[rows] == export.instance).float().mean() > 0.999
    assert (raw.point_labels[rows] == export.point_labels).float().mean() > 0.999


def test_the_older_annotation_is_read_unaligned(run, reference, tmp_path):
    for folder in "raw", "raw_older_annotation":
        shutil.copytree(
            reference / "data/scannet" / folder, tmp_path / "scans", dirs_exist_ok=True, copy_function=shutil.copyfile
        )
    meta = reference / "data/scannet/meta"
    printed = run("prepare", "--data", tmp_path, "--meta", meta, "--out", tmp_path / "out", "--workers", 0)
    assert "no axisAlignment" in printed.err and "not aligned" in open_dataset(tmp_path / "out", "train").description
    assert open_dataset(tmp_path / "out", "train")[0].pos.min() > -0.1


def test_sunrgbd_labels_agree_with_the_export(reference):
    folder = reference / "data/sunrgbd"
    scene = sunrgbd_scene("1", np.ones((1, 6)), read_label_file(folder / "trainval_000001/label/000001.txt"))
    export = open_dataset(folder / "votenet_export", "val")[0]
    for label in 0, 6:  # bed and dresser
        torch.testing.assert_close(
            scene.boxes[scene.labels == label], export.boxes[export.labels == label], atol=1e-5, rtol=0
        )


def test_the_mmdet3d_frame_has_its_bed(reference):
    (scene,) = open_dataset(reference / "data/sunrgbd/mmdet3d", "val")
    bed = [-0.013872, 2.993747, -0.561364, 2.292754, 1.5798, 1.277272, -1.10520]
    assert scene.boxes[scene.labels == 0][0].tolist() == pytest.approx(bed, abs=1e-5)


def test_raw_depth_frames_become_upright_rooms(run, reference, tmp_path):
    (tmp_path / "SUNRGBD").mkdir()
    (tmp_path / "SUNRGBD/kv2").symlink_to(reference / "data/sunrgbd/raw")
    frames, swap = [], np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    for folder in (folders := sorted((tmp_path / "SUNRGBD/kv2").iterdir())):
        depth, image, extrinsics = (next(folder.glob(f"{kind}/*")) for kind in ("depth", "image", "extrinsics"))
        tilt = swap @ np.loadtxt(extrinsics)[:, :3] @ swap.T
        paths = (path.relative_to(tmp_path / "SUNRGBD") for path in (depth, image))
        frames.append(sunrgbd_frame(*paths, np.loadtxt(folder / "intrinsics.txt"), tilt, []))
    write_sunrgbd_metadata(tmp_path, frames, [f"kv2/{folders[0].name}"], [f"kv2/{folders[1].name}"])
    run("prepare", "--data", tmp_path, "--out", tmp_path / "out")
    scenes = open_dataset(tmp_path / "out", "all")
    assert len(scenes) == 2
    for scene in scenes:
        assert len(scene.pos) == 50_000 and -1.7 < scene.pos[:, 2].quantile(0.01) < -0.8
        with upright(scene, "z", "m") as room:
            assert room.frame.vertical[2] > np.cos(np.radians(4))  # The cameras look down by 12 and 20 degrees.


def test_the_official_split_names_each_frame_once(reference):
    lists = scipy.io.loadmat(reference / "data/sunrgbd/meta/allsplit.mat", simplify_cells=True)
    train, val = (set(map(_relative, lists[name])) for name in ("alltrain", "alltest"))
    assert (len(train), len(val), len(train & val)) == (5285, 5050, 0)
    assert {path.parts[0] for path in train | val} == {"kv1", "kv2", "realsense", "xtion"}


def test_the_labelcloud_project(reference):
    scenes = open_dataset(reference / "data/labelcloud", "train")
    assert (scenes.classes.names, scenes.classes.mean_sizes) == (("cart",), ((0.75, 0.55, 0.15),))
