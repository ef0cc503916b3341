import json

import numpy as np
import pytest
import torch

import pgdet
from pgdet.datasets import GeneratedRooms
from tests.helpers import STARTER_WEIGHTS, flags
from tests.training.runs import QUICK

ROOM = GeneratedRooms("val")[0].pos


def assert_same_objects(ours, theirs, tolerance):
    for one, other in (ours, theirs), (theirs, ours):
        overlaps = pgdet.boxes.iou(one.boxes[one.scores > 0.8], other.boxes)
        assert len(overlaps) > 3 and (overlaps.amax(1) > 1 - tolerance).all()


@pytest.mark.parametrize(
    ("setting", "tolerance"),
    [("precompute = None", 0.01), ("precompute = False", 0.01), ("precision = 'bfloat16'", 0.5)],
)
def test_detections_are_the_cpus(setting, tolerance):
    predictor = pgdet.load(STARTER_WEIGHTS, "cuda", gin_params=[f"Runtime.{setting}"])
    assert next(predictor.model.parameters()).is_cuda
    assert_same_objects(predictor(ROOM), pgdet.load(STARTER_WEIGHTS)(ROOM), tolerance)


def test_commands_take_the_device(run, tmp_path):
    np.save(tmp_path / "room.npy", ROOM)
    assert "Found" in run("demo", "--device=cuda").out
    run("detect", tmp_path / "room.npy", "--device=cuda", "--out", tmp_path / "room.json")
    assert len(json.loads((tmp_path / "room.json").read_text())["detections"]) == len(pgdet.load()(ROOM))
    args = "evaluate", "--data=generated", f"--weights={STARTER_WEIGHTS}", "--gin_param=GeneratedRooms.val_count = 2"
    assert run(*args, "--device=cuda").out == run(*args, "--device=cpu").out


@pytest.mark.parametrize("setting", ["Recipe.precision = 'bfloat16'", "Runtime.precompute = False"])
def test_weights_trained_there_give_the_same_boxes_on_the_cpu(real_gpu, run, tmp_path, setting):
    job = "--weights", STARTER_WEIGHTS, *flags(["recipes/finetune.gin"], [*QUICK, "Recipe.repeats = 1", setting])
    run("train", *job, "--data=generated", "--out", tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["sittings"][0]["device"] == "cuda"
    assert torch.load(tmp_path / "checkpoint.pt", weights_only=True)["global_step"] == 4
    assert_same_objects(
        *(pgdet.load(tmp_path / "weights.safetensors", device)(ROOM) for device in ("cuda", "cpu")), 0.01
    )
