import json

import numpy as np
import pytest

from pgdet import InputError
from pgdet.cli import main
from pgdet.datasets import open_dataset, preparing
from tests.raw_files import sunrgbd_frame, write_depth_frame, write_scannet_scan, write_sunrgbd_metadata

NAMES = "scene0000_00", "scene0001_00", "scene0002_00"


@pytest.fixture
def scannet(tmp_path):
    for name in NAMES:
        write_scannet_scan(tmp_path / "raw", name)
    (tmp_path / "raw/scannetv2_train.txt").write_text("\n".join(NAMES[:2]))
    (tmp_path / "raw/scannetv2_val.txt").write_text(NAMES[2])
    return "prepare", "--data", tmp_path / "raw", "--out", tmp_path / "out"


def test_scannet(run, refused, scannet, tmp_path):
    assert "pgdet prepare" in refused("evaluate", "--data", tmp_path / "raw")
    assert "2 of 2 for train and 1 of 1 for val" in run(*scannet, "--workers", 2).err
    (scene,) = open_dataset(tmp_path / "out", "val")
    assert scene.boxes.tolist() == [[14.5, 5.5, 6.5, 3, 3, 3, 0], [20.5, 11.5, 12.5, 3, 3, 3, 0]]
    assert (scene.instance.tolist(), scene.point_labels.tolist()) == ([-1, 0, 0, 1, 1, -1], [1, 3, 3, 3, 3, 0])
    assert (scene.name, scene.pos[0].tolist(), scene.color[0, 0]) == (NAMES[2], [10, 1, 2], pytest.approx(0.2))
    assert "3 of 3 scenes can be read" in run("check", "--data", tmp_path / "out").out


def test_a_bad_scene_is_named_and_a_second_run_does_only_that(run, scannet, tmp_path, capsys):
    mesh = tmp_path / f"raw/scans/{NAMES[0]}/{NAMES[0]}_vh_clean_2.ply"
    whole = mesh.read_bytes()
    mesh.write_bytes(whole[:-5])
    assert main([*map(str, scannet)]) == 1
    assert f"scene {NAMES[0]}: {mesh}: the file is cut short" in capsys.readouterr().err
    assert "only 1 of 2" in open_dataset(tmp_path / "out", "train").description

    mesh.write_bytes(whole)
    done = (tmp_path / f"out/scenes/{NAMES[1]}.safetensors").stat()
    run(*scannet)
    assert (tmp_path / f"out/scenes/{NAMES[1]}.safetensors").stat().st_mtime_ns == done.st_mtime_ns
    assert len(open_dataset(tmp_path / "out", "train")) == 2

    (tmp_path / f"out/scenes/{NAMES[0]}.safetensors").write_bytes(b"damaged")
    run(*scannet)
    assert len(open_dataset(tmp_path / "out", "train")[0].boxes) == 2


def test_an_interrupted_run_is_not_taken_for_a_data_set(run, refused, scannet, tmp_path, monkeypatch):
    def full(folder, scene):
        raise OSError(28, "No space left on device", str(folder))

    with monkeypatch.context() as patch:
        patch.setattr(preparing, "write_scene", full)
        assert "No space left" in refused(*scannet)
    assert "has not finished" in refused("evaluate", "--data", tmp_path / "out")
    run(*scannet)
    assert len(open_dataset(tmp_path / "out", "all")) == 3


def test_nothing_is_overwritten_or_misread(run, refused, scannet, tmp_path):
    assert "not prepared data" in refused(*scannet[:-1], tmp_path / "raw")
    run(*scannet)
    manifest = tmp_path / "out/pgdet.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format_version": 2}))
    with pytest.raises(InputError, match="newer pgdet"):
        open_dataset(tmp_path / "out", "val")


def test_sunrgbd(run, refused, tmp_path):
    raw, tilt = tmp_path / "raw", [[1, 0, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]]
    bed = {"classname": "bed", "centroid": [1.0, 2, 3], "coeffs": [0.5, -1, 1.5], "orientation": [0.0, 1, 0]}
    frames = []
    for name, boxes in (
        ("a", [bed]),
        ("b", []),
        ("c", [{**bed, "classname": "lamp"}, {**bed, "classname": "night_stand"}]),
    ):
        write_depth_frame(raw / "SUNRGBD/kv1" / name, [[0, 0, 2000], [9000, 0, 0]])
        paths = f"kv1/{name}//depth/a.png", f"kv1/{name}/image/a.jpg"
        frames.append(sunrgbd_frame(*paths, [[2, 0, 1], [0, 4, 2], [0, 0, 1]], tilt, boxes))
    write_sunrgbd_metadata(raw, frames, ["kv1/b/", "kv1/c"], ["kv1/a"])
    command = "prepare", "--data", raw, "--out", tmp_path / "out"
    run(*command)

    (first,), (second, third) = open_dataset(tmp_path / "out", "val"), open_dataset(tmp_path / "out", "train")
    assert (first.name, second.labels.tolist(), third.labels.tolist()) == ("000001", [], [7])
    np.testing.assert_allclose(first.boxes, [[1, 2, 3, 2, 1, 3, np.pi / 2]])
    # In the camera's frame these are (0, 8, 0), from 9 m, and (2, 2, 0.5).
    np.testing.assert_allclose(sorted(first.pos.tolist()), [[0, 6.4, -4.8], [2, 1.9, -0.8]], atol=1e-6)
    assert "v2 labels" in open_dataset(tmp_path / "out", "val").description

    write_sunrgbd_metadata(raw, frames, ["kv1/b"], ["kv1/a"], "SUNRGBDtoolbox/Metadata/SUNRGBDMeta.mat")
    assert "both label versions" in refused(*command)
    assert "holds SUN RGB-D with v2 labels" in refused(*command, "--labels", "v1")
