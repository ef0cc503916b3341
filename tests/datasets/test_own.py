import json
import math
import shutil

import numpy as np
import pytest
import torch

import pgdet
from pgdet import InputError
from pgdet.boxes import corners, iou
from pgdet.datasets import GeneratedRooms, open_dataset
from pgdet.datasets.own.splitting import split_scans
from tests.helpers import STARTER_WEIGHTS, flags, ply_bytes
from tests.training.runs import logged

ROOMS = list(GeneratedRooms("val", val_count=6, yawed=False))
NAMES = GeneratedRooms.classes.names
HEADER = "scan,class,x,y,z,length,width,height,yaw_deg\n"


def y_up_in_mm_far_away(pos):
    x, y, z = pos.double().unbind(-1)
    return torch.stack([x + 5e5, z, 5e6 - y], dim=-1) * 1000


def write_project(folder, rooms=ROOMS, store=lambda pos: pos, scale=1, more=""):
    (folder / "pointclouds").mkdir(parents=True)
    rows = []
    for room in rooms:
        (folder / f"pointclouds/{room.name}.ply").write_bytes(ply_bytes(store(room.pos), kind="double"))
        for box, label in zip(room.boxes, room.labels, strict=True):
            numbers = [*store(box[:3]).tolist(), *(box[3:6] * scale).tolist(), math.degrees(box[6])]
            rows.append(f"{room.name.upper()}.ply,{NAMES[label]},{','.join(map(str, numbers))}\n")
    (folder / "boxes.csv").write_text(HEADER + "".join(rows) + more)


def in_room(scene):
    return scene.boxes[:, :3] - scene.pos.mean(0), scene.boxes[:, 3:]


def test_a_table_gives_the_same_scenes_in_any_frame(tmp_path):
    write_project(tmp_path, store=y_up_in_mm_far_away, scale=1000)
    scenes = open_dataset(tmp_path, "all")
    for scene, room in zip(scenes, ROOMS, strict=True):
        torch.testing.assert_close(in_room(scene), in_room(room), atol=0.01, rtol=0)
        assert [scenes.classes.names[label] for label in scene.labels] == [NAMES[label] for label in room.labels]
    chairs = torch.cat([room.boxes[room.labels == NAMES.index("chair"), 3:6] for room in ROOMS])
    assert scenes.classes.mean_sizes[scenes.classes.names.index("chair")] == pytest.approx(chairs.mean(0), abs=1e-5)


def test_the_check_names_what_is_wrong(tmp_path, run, refused):
    more = "val-0,ghost,0,0,1.9,.1,.1,.1,0\nlost,chair,0,0,0,1,1,1,0\n"
    write_project(tmp_path, ROOMS[:2], more=more)
    np.save(tmp_path / "new.npy", ROOMS[2].pos)
    np.save(tmp_path / "leaning.npy", ROOMS[3].pos)
    (tmp_path / "leaning.csv").write_text("class,x,y,z,l,w,h,roll,yaw\nrug,0,0,0,2,2,.2,20,0\n")
    printed = run("check", "--data", tmp_path)
    assert "all 3 scans" in printed.out and "rug" in printed.out
    for finding in (
        "ghost holds fewer than 5",
        "for lost, but there is no such",
        "new.npy: has no labels",
        "by 20 degrees",
    ):
        assert finding in printed.err

    write_project(tmp_path := tmp_path / "_second", ROOMS[:1], more="val-0,chair,0,0,0,0,1,1,0\n")
    assert f"line {len(ROOMS[0].boxes) + 2}: the chair measures 0 x 1 x 1 m" in refused("check", "--data", tmp_path)


def test_boxes_in_another_frame_than_their_scans_stop_the_run(tmp_path):
    write_project(tmp_path, ROOMS[:1])
    (tmp_path / "pointclouds/val-0.ply").write_bytes(ply_bytes(ROOMS[0].pos + 50))
    with pytest.raises(InputError, match="most boxes hold no points"):
        open_dataset(tmp_path, "train")


def test_splits(tmp_path):
    scans = [tmp_path / f"{number}.ply" for number in range(200)]
    few, many = (split_scans(tmp_path, scans[:count])[0] for count in (20, 200))
    assert set(few["val"]) < set(many["val"]) and set(few["train"]) < set(many["train"])
    assert 25 < len(many["val"]) < 55 and sorted(many["train"] + many["val"]) == sorted(scans)
    assert split_scans(tmp_path, scans[:4])[0] == {}
    homed = [tmp_path / "Train/a.ply", tmp_path / "val/a.ply", tmp_path / "test/b.ply"]
    assert split_scans(tmp_path, homed)[0] == {"train": homed[:1], "val": homed[1:2]}
    (tmp_path / "val.txt").write_text("1.PLY\n")
    assert split_scans(tmp_path, scans[:3])[0] == {"train": [scans[0], scans[2]], "val": [scans[1]]}
    (tmp_path / "train.txt").write_text("1\n")
    with pytest.raises(InputError, match="both"):
        split_scans(tmp_path, scans[:3])


@pytest.mark.parametrize("store", [lambda pos: pos, y_up_in_mm_far_away])
def test_detections_come_back_as_labels(tmp_path, run, refused, store):
    room = GeneratedRooms("val")[1]
    (scan := tmp_path / "room.ply").write_bytes(ply_bytes(store(room.pos), kind="double"))
    run("detect", scan, "--weights", STARTER_WEIGHTS, "--format", "labelcloud", "--out", tmp_path / "labels")
    found, (scene,) = pgdet.load(STARTER_WEIGHTS)(scan), open_dataset(tmp_path, "all")
    assert len(scene.boxes) == len(found) > 5
    distances = [torch.pdist(corners(boxes.double()).flatten(0, 1)) for boxes in (scene.boxes, found.boxes)]
    torch.testing.assert_close(*distances, atol=1e-4, rtol=0)
    listed = json.loads((tmp_path / "labels/_classes.json").read_text())
    assert ([each["name"] for each in listed["classes"]], listed["format"]) == (list(NAMES), "centroid_abs")
    for form in "labelcloud", "pgdet":
        assert "may have been corrected" in refused("detect", scan, "--format", form, "--out", tmp_path / "labels")


def test_the_documented_commands_lead_from_labelcloud_files_to_boxes(tmp_path, run):
    project, out = tmp_path / "project", tmp_path / "run"
    (project / "labels").mkdir(parents=True)
    room = GeneratedRooms("val")[1]
    (scan := project / "room.ply").write_bytes(ply_bytes(room.pos))
    objects = [
        {
            "name": NAMES[label].upper(),
            "centroid": dict(zip("xyz", box[:3], strict=True)),
            "dimensions": dict(zip(("length", "width", "height"), box[3:6], strict=True)),
            "rotations": {"x": 0, "y": 0, "z": math.degrees(box[6]) % 360},
        }
        for box, label in zip(room.boxes.tolist(), room.labels, strict=True)
    ]
    (project / "labels/room.json").write_text(json.dumps({"filename": "room.ply", "objects": objects}))
    files = "models/votenet_small.gin", "data/own.gin", "experiments/overfit.gin"
    params = "Preprocessor.points = 4000", "Recipe.epochs = 10", "Recipe.repeats = 40", "Recipe.batch_size = 2"
    run("train", *flags(files, params), "--data", project, "--out", out)
    first, *_, last = (row["loss/vote"] for row in logged(out))
    assert last < first / 2
    run("detect", scan, "--weights", out / "weights.safetensors", "--out", tmp_path / "found.json")
    found = pgdet.load(out / "weights.safetensors")(scan)
    assert json.loads((tmp_path / "found.json").read_text())["detections"] == found.records()
    assert (iou(found.boxes, room.boxes) > 0.25).any(0).float().mean() >= 0.7


def test_held_out_scans_are_never_trained_on(tmp_path):
    scans = [tmp_path / name for name in ("train/a/scan.ply", "train/b/scan.ply", "test/c.ply", "d.ply", "e.ply")]
    (tmp_path / "val.txt").write_text("b\\scan.ply\n")
    (tmp_path / "test.txt").write_text("d\n")
    assert split_scans(tmp_path, scans)[0] == {"train": [scans[0], scans[4]], "val": [scans[1]]}


def test_a_project_as_people_leave_it(tmp_path, run):
    write_project(tmp_path, ROOMS[:1])
    shutil.copytree(tmp_path / "pointclouds", tmp_path / "backup")
    (tmp_path / "backup").rename(tmp_path / "pointclouds/original_pointclouds")
    (tmp_path / "settings.json").write_text("// no JSON")
    (tmp_path / "notes.csv").write_text("Büro;Küche", "cp1252")
    for folder in "train", "val":
        (tmp_path / folder).mkdir()
    np.save(tmp_path / "train/1.npy", ROOMS[1].pos)
    (tmp_path / "val/1.json").write_text('{"objects": []}')
    printed = run("check", "--data", tmp_path)
    assert "all 1 scan " in printed.out and "1.json: has labels for 1, but there is no such scan" in printed.err
    run("detect", tmp_path / "train/1.npy", "--format", "labelcloud", "--out", tmp_path / "val")  # It listed no box.


def test_sizes_named_by_axes_follow_the_scans_axes(tmp_path):
    np.save(tmp_path / "a.npy", y_up_in_mm_far_away(ROOMS[0].pos))
    (tmp_path / "a.csv").write_text("class,x,y,z,dx,dy,dz\nrug,5e8,0,5e9,3000,200,2000\n")
    assert open_dataset(tmp_path, "all")[0].boxes[0, 3:6].tolist() == pytest.approx([3, 2, 0.2])
