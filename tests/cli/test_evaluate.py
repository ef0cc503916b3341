import json

import numpy as np
import pytest
from PIL import Image

from tests.datasets.test_own import write_project, y_up_in_mm_far_away
from tests.helpers import STARTER_WEIGHTS

MODEL = "--weights", STARTER_WEIGHTS
ROOMS = "--data", "generated", "--gin_param", "GeneratedRooms.val_count = 6"


def scores(run, folder, *args):
    run("evaluate", *args, "--out", folder / "scores.json")
    return json.loads((folder / "scores.json").read_text())


def test_saved_predictions_score_as_the_model_did(run, refused, tmp_path):
    saved = tmp_path / "saved"
    direct = scores(run, tmp_path, *ROOMS, *MODEL, "--save-predictions", saved, "--plot", tmp_path / "curves.png")
    assert scores(run, tmp_path, *ROOMS, "--predictions", saved)["classes"] == direct["classes"]
    assert np.array(Image.open(tmp_path / "curves.png")).std() > 10

    assert "new or empty" in refused("evaluate", *ROOMS, "--save-predictions", saved)
    (saved / "val-0.json").write_text('{"detections": []}')
    assert 0 < scores(run, tmp_path, *ROOMS, "--predictions", saved)["mAP@0.25"] < direct["mAP@0.25"]
    (saved / "val-1.json").unlink()
    assert "val-1.json: no such file" in refused("evaluate", *ROOMS, "--predictions", saved)


def test_detections_on_own_scans_are_scored_in_the_scans_frames(run, tmp_path):
    write_project(project := tmp_path / "project", store=y_up_in_mm_far_away, scale=1000)
    run("detect", *MODEL, *project.glob("pointclouds/*"), "--out", tmp_path / "found")
    data = "--data", project, "--split", "all"
    assert scores(run, tmp_path, *data, "--predictions", tmp_path / "found")["mAP@0.25"] > 70
    direct = scores(run, tmp_path, *data, *MODEL, "--save-predictions", tmp_path / "saved")
    assert scores(run, tmp_path, *data, "--predictions", tmp_path / "saved")["mAP@0.5"] == pytest.approx(
        direct["mAP@0.5"]
    )


def test_labels_that_the_data_lacks_are_named(run, refused, tmp_path):
    def save(*labels):
        found = [{"label": label, "score": 1, "center": [0, 0, 0], "size": [1, 1, 1]} for label in labels]
        (tmp_path / "val-0.json").write_text(json.dumps({"detections": found}))
        return "evaluate", "--data=generated", "--gin_param=GeneratedRooms.val_count = 1", "--predictions", tmp_path

    assert "lacks: piano (2)" in run(*save("chair", "piano", "piano")).err
    assert "none of its labels" in refused(*save("piano"))
    assert "name of a class" in refused(*save(2))
