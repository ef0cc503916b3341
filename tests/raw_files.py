"""The two benchmarks' downloads, in small."""

import json

import numpy as np
import scipy.io
from PIL import Image

from tests.helpers import ply_bytes

STORAGE = "/n/fs/sun3d/data/SUNRGBD"


def write_scannet_scan(root, name):
    """A wall and two chairs, of which the later takes a segment from the earlier. The alignment adds 10 to x."""
    (folder := root / "scans" / name).mkdir(parents=True)
    (folder / f"{name}_vh_clean_2.ply").write_bytes(ply_bytes(np.arange(18).reshape(6, 3), np.full((6, 3), 51)))
    (folder / f"{name}_vh_clean_2.0.010000.segs.json").write_text(json.dumps({"segIndices": [9, 70, 70, 3, 5, 8]}))
    objects = ("wall", [9]), ("office chair", [70, 3]), ("chair", [3, 5]), ("chair", [1234])
    groups = [{"objectId": row, "label": label, "segments": own} for row, (label, own) in enumerate(objects)]
    (folder / f"{name}.aggregation.json").write_text(json.dumps({"segGroups": groups}))
    (folder / f"{name}.txt").write_text("axisAlignment = 1 0 0 10 0 1 0 0 0 0 1 0 0 0 0 1 \nsceneType = Office\n")
    (root / "scannetv2-labels.combined.tsv").write_text("raw_category\tnyu40id\nwall\t1\nchair\t5\noffice chair\t5\n")


def write_depth_frame(folder, millimetres):
    stored = np.uint16(millimetres)
    for kind, name, array in ("depth", "a.png", stored << 3 | stored >> 13), ("image", "a.jpg", None):
        (folder / kind).mkdir(parents=True)
        Image.fromarray(np.full((*stored.shape, 3), 255, "u1") if array is None else array).save(folder / kind / name)


def structs(rows):
    """A MATLAB struct array of 1 x N."""
    if not rows:
        return np.empty((0, 0))
    array = np.empty((1, len(rows)), [(field, object) for field in rows[0]])
    for column, row in enumerate(rows):
        array[0, column] = tuple(row.values())
    return array


def sunrgbd_frame(depth, image, intrinsics, tilt, boxes):
    paths = {"depthpath": f"{STORAGE}/{depth}", "rgbpath": f"{STORAGE}/{image}"}
    return {
        **paths,
        "K": np.array(intrinsics, float),
        "Rtilt": np.array(tilt, float),
        "groundtruth3DBB": structs(boxes),
    }


def write_sunrgbd_metadata(root, frames, train, val, name="SUNRGBDMeta3DBB_v2.mat"):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    scipy.io.savemat(root / name, {"SUNRGBDMeta": structs(frames)})
    (home := root / "SUNRGBDtoolbox/traintestSUNRGBD").mkdir(parents=True, exist_ok=True)
    cells = {
        key: np.array([f"{STORAGE}/{each}" for each in own], object)
        for key, own in (("alltrain", train), ("alltest", val))
    }
    scipy.io.savemat(home / "allsplit.mat", cells)
