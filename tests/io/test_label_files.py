import json
import math

import numpy as np
import pytest

from pgdet import InputError
from pgdet.io.box_tables import is_box_table, read_box_table
from pgdet.io.labelcloud import read_labelcloud

QUARTER_TURN = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
CLEAN = "scan,class,x,y,z,length,width,height,yaw\na,office chair,1.5,2,3,0.5,0.6,0.7,90\n"


def assert_is_the_chair(labels):
    ((box,),) = (each.boxes for each in labels)
    assert (labels[0].scan, box.name) == ("a", "office chair")
    np.testing.assert_allclose([box.center, box.size], [[1.5, 2, 3], [0.5, 0.6, 0.7]])
    np.testing.assert_allclose(box.rotation, QUARTER_TURN, atol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("office chair", " Office_Chair"),
        "\ufeffBoxes, first floor\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
        CLEAN.replace("yaw", "yaw (Grad)"),
        CLEAN.replace("yaw", "theta").replace("scan", "id,scan").replace("\na,", "\n#1,a,"),
        CLEAN.replace(",90", ",1.5708"),
        'Heading (rad) Label cx cy cz dx dy dz note\n1.5708 "office chair" 1.5 2 3 .5 .6 7e-1 new\n',
        "name,Class,Center_X,CY,CZ,length_m,width_m,height_m,yaw_deg\nmine,office chair,1.5,2,3,.5,.6,.7,90",
    ],
)
def test_box_tables_as_they_are_saved(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert is_box_table(tmp_path / "a.csv")
    assert_is_the_chair(read_box_table(tmp_path / "a.csv"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.5", "1,5", "line 2 has more cells"),
        ("0.6", "", "line 2: width must be a number"),
        (",height", ",tall", "lacks height"),
        ("yaw", "turn", "If turn is that"),
        ("yaw", "yaw_rad", "says radians"),
        (",90", ",3", "degrees or radians"),
        ("office chair", "", "line 2 names no class"),
    ],
)
def test_box_tables_in_doubt_are_refused(tmp_path, old, new, message):
    (tmp_path / "a.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_box_table(tmp_path / "a.csv")


def test_a_table_of_points_is_not_one_of_boxes(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z,label,height\n1,2,3,4,5\n")
    assert not is_box_table(tmp_path / "a.csv")


def write_chair(folder, yaw, form=None, encoding="utf-8"):
    chair = {
        "name": "Office chair",
        "centroid": {"x": 1.5, "y": 2, "z": 3},
        "dimensions": {"length": 0.5, "width": 0.6, "height": 0.7},
        "rotations": {"x": 0, "y": 0, "z": yaw},
    }
    (folder / "a.json").write_text(json.dumps({"objects": [chair]}), encoding)
    if form:
        (folder / "_classes.json").write_text(json.dumps({"format": form}))


@pytest.mark.parametrize("saved", [(90,), (90, "centroid_abs", "utf-16"), (math.pi / 2, "centroid_rel", "utf-8-sig")])
def test_labelcloud_centroids(tmp_path, saved):
    write_chair(tmp_path, *saved)
    assert_is_the_chair(read_labelcloud(tmp_path))


def test_labelcloud_vertices(tmp_path):
    plan = (-0.25, -0.3), (-0.25, 0.3), (0.25, 0.3), (0.25, -0.3)
    vertices = [(1.5 - y, 2 + x, 3 + z) for z in (-0.35, 0.35) for x, y in plan]
    (tmp_path / "a.json").write_text(json.dumps({"objects": [{"name": "office chair", "vertices": vertices}]}))
    assert_is_the_chair(read_labelcloud(tmp_path))


@pytest.mark.parametrize("saved", [(1.2,), (90, "centroid_rel")])
def test_labelcloud_angles_in_doubt_are_refused(tmp_path, saved):
    write_chair(tmp_path, *saved)
    with pytest.raises(InputError, match="radians"):
        read_labelcloud(tmp_path)
