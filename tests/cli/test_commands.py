import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import pgdet
from pgdet.cli import main
from pgdet.datasets import GeneratedRooms
from tests.helpers import STARTER_WEIGHTS, ply_bytes


@pytest.fixture
def scan(tmp_path):
    (tmp_path / "room.ply").write_bytes(ply_bytes(GeneratedRooms("val")[1].pos))
    return tmp_path / "room.ply"


def test_demo_finds_most_of_the_room(run):
    found, present = map(int, re.search(r"Found (\d+) of (\d+)", run("demo").out).groups())
    assert found >= 0.8 * present > 0


def test_a_whole_process_says_nothing_but_its_summary(scan):
    pgdet.load()(scan)  # so that there is nothing to compile
    result = subprocess.run([sys.executable, "-m", "pgdet", "detect", scan], capture_output=True, text=True, check=True)
    assert re.fullmatch(r".*room.ply: \d+ objects; .*\n", result.stderr)


def test_weights_of_the_first_release_score_as_they_did(run, tmp_path):
    run("evaluate", "--data", "generated", "--weights", STARTER_WEIGHTS, "--out", tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["mAP@0.25"] == pytest.approx(97.4, abs=1)


def test_detect_writes_what_python_returns(run, scan, tmp_path):
    assert "z up (assumed), in m (assumed)" in run("detect", scan, "--out", tmp_path / "found.json").err
    records = pgdet.load()(scan).records()
    expected = {"scan": str(scan), "up": "z", "unit": "m", "detections": records}
    assert json.loads((tmp_path / "found.json").read_text()) == expected
    assert list(records[0]) == ["label", "score", "center", "size", "rotation", "corners"]
    assert len(run("detect", scan).out.splitlines()) == 2 + len(records)


def test_one_bad_scan_does_not_stop_the_rest(scan, tmp_path):
    assert main(["detect", str(tmp_path / "missing.ply"), str(scan), "--out", str(tmp_path / "out")]) == 1
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["room.json"]


def test_results_overwrite_neither_each_other_nor_a_scan(refused, scan, tmp_path):
    assert "overwrite each other" in refused("detect", scan, tmp_path / "Room.npy", "--out", tmp_path / "out")
    assert "need a folder" in refused("detect", scan, tmp_path / "b.ply", "--out", tmp_path / "out.json")
    assert ".json file or a folder" in refused("detect", scan, "--out", scan)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.ply", None, "no such file"),
        ("empty.ply", b"", "empty"),
        ("empty.npy", b"", "empty"),
        ("cut.ply", ply_bytes(np.ones((999, 3)))[:-9], "cut short"),
        ("cut.npy", b"\x93NUMPY\x01\x00", "cut short"),
        ("cut.npz", b"PK\x03\x04", "cut short"),
        ("few.ply", ply_bytes(np.eye(3)), "only 3 usable points"),
        ("none.ply", ply_bytes(np.ones((0, 3))), "no points"),
        ("scan.docx", b"text", ".ply .pcd"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_scans(refused, tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    line = refused("detect", tmp_path / name, "--out", tmp_path / "out/found.json")
    assert name in line and message in line
    assert not (tmp_path / "out").exists()


def test_wrong_weights_and_checkpoints(refused, scan, tmp_path):
    torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "other.pth")
    (tmp_path / "cut.pth").write_bytes((tmp_path / "other.pth").read_bytes()[:-99])
    (tmp_path / "cut.safetensors").write_bytes(STARTER_WEIGHTS.read_bytes()[:-99])
    assert "pgdet import" in refused("detect", scan, "--weights", tmp_path / "other.pth")
    assert "cut short" in refused("detect", scan, "--weights", tmp_path / "cut.safetensors")
    assert "do not fit" in refused("detect", scan, "--gin_param", "BoxHead.channels = [8]")

    out = "--out", tmp_path / "w.safetensors"
    assert "not a checkpoint of VoteNet" in refused("import", tmp_path / "other.pth", *out)
    assert "cut short" in refused("import", tmp_path / "cut.pth", *out)
    assert "not a PyTorch checkpoint" in refused("import", scan, *out)
    assert not out[1].exists()


def test_bad_data_and_settings(refused, scan, tmp_path):
    assert "no such folder" in refused("evaluate", "--data", tmp_path / "missing")
    assert "neither" in refused("evaluate", "--data", tmp_path)
    assert "no effect" in refused("detect", scan, "--gin_param", "evaluation/Postprocessor.min_points = 1")
    assert "up must be one of" in refused("detect", scan, "--up", "w")
    assert "device" in refused("detect", scan, "--device", "abacus")
    assert "--import" in refused("detect", scan, "--import", "no_such_module")


@pytest.mark.parametrize("script", sorted((Path(__file__).parents[2] / "bin").iterdir()), ids=lambda path: path.name)
def test_each_script_gives_its_help_without_importing_torch(script):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", script, "--help"], capture_output=True, text=True, check=True
    )
    assert result.stdout.startswith(f"usage: pgdet {script.name}")
    assert "torch" not in result.stderr
