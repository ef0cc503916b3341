import errno
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import filelock
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pgdet.cli import main
from pgdet.datasets import GeneratedRooms
from pgdet.training import run_folder
from tests.helpers import SMALL
from tests.training.runs import QUICK, assert_same_weights, command, logged

THREE_EPOCHS = [*QUICK, "Recipe.epochs = 3"]


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_run_that_is_killed_twenty_times_ends_as_an_undisturbed_one(tmp_path):
    script = sys.executable, "-m", "tests.training.kill_and_resume", tmp_path
    result = subprocess.run(script, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.returncode == 0, result.stderr
    calm, killed = tmp_path / "calm", tmp_path / "killed"
    for name in "weights", "best":
        assert_same_weights(calm, killed, name)
    assert logged(killed) == logged(calm)
    assert len(EventAccumulator(str(killed / "tensorboard")).Reload().Scalars("loss")) == 20
    assert result.stderr.count(" of 20 epochs") > 10 and not list(killed.glob(".*.part"))


@pytest.fixture
def stopped(tmp_path, monkeypatch, capsys):
    """A run whose disk filled up as it wrote its second checkpoint."""
    writes, sync = itertools.count(1), os.fsync

    def fill_up(descriptor):
        if next(writes) >= 6:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        assert main([*map(str, command(tmp_path / "run", THREE_EPOCHS)), "--seed=3"]) == 1
    assert capsys.readouterr().err.endswith(f"pgdet: error: {tmp_path}/run/checkpoint.pt: No space left on device\n")
    return tmp_path / "run"


def test_after_a_full_disk_the_folder_alone_is_enough_to_go_on(run, stopped, tmp_path):
    assert "has 1 of 3 epochs" in run("train", "--out", stopped, "--resume").err
    run(*command(tmp_path / "calm", THREE_EPOCHS), "--seed=3")
    assert_same_weights(stopped, tmp_path / "calm")
    assert len(json.loads((stopped / "run.json").read_text())["sittings"]) == 2
    assert "epoch 3/3" not in run("train", "--out", stopped, "--resume").err


def test_only_the_same_job_goes_on(stopped, tmp_path, capsys, monkeypatch):
    def refusal(*args):
        assert main([*map(str, args)]) == 1
        return capsys.readouterr().err

    before = {path: path.read_bytes() for path in stopped.glob("[!.]*.*")}
    resume = "train", "--out", stopped, "--resume"
    assert "Pass --resume" in refusal(*command(stopped, THREE_EPOCHS))
    assert "the seed = 3, not 4" in refusal(*resume, "--seed=4")
    assert "Recipe.epochs = 3, not 2" in refusal(*command(stopped, QUICK, SMALL), "--resume")
    assert "sa1/pgdet.Level.bias = unused, not True" in refusal(*resume, "--gin_param=sa1/Level.bias = True")
    assert "no run to resume" in refusal("train", "--out", tmp_path / "nothing", "--resume")
    with filelock.FileLock(stopped / ".lock"):
        monkeypatch.setattr(run_folder, "_PATIENCE", 0)
        assert "another process" in refusal(*resume)
    get = GeneratedRooms.get
    monkeypatch.setattr(GeneratedRooms, "get", lambda self, index: get(self, index + 1 * (index == 0)))
    assert "other scenes or labels" in refusal(*resume)
    assert before == {path: path.read_bytes() for path in before}


def test_a_setting_that_is_newer_than_the_run_must_keep_its_default(run, stopped):
    record = json.loads((stopped / "run.json").read_text())
    del record["settings"]["pgdet.Assigner.positive_radius"]
    (stopped / "run.json").write_text(json.dumps(record))
    resume = "train", "--out", str(stopped), "--resume"
    assert main([*resume, "--gin_param=Assigner.positive_radius = 0.4"]) == 1
    printed = run(*resume).err
    assert "positive_radius = unused, not 0.4" in printed and "has 1 of 3 epochs" in printed


def test_memory_may_be_saved_on_resuming_and_a_finished_run_needs_no_checkpoint(run, stopped, capsys):
    resume = "train", "--out", str(stopped), "--resume"
    (stopped / "checkpoint.pt").rename(stopped / "aside")
    assert main(resume) == 1 and "checkpoint.pt is missing" in capsys.readouterr().err
    (stopped / "aside").rename(stopped / "checkpoint.pt")
    run(*resume, "--gin_param=Recipe.accumulate = 3")
    assert [row["step"] for row in logged(stopped)] == [1, 3, 5]
    assert [each["accumulate"] for each in json.loads((stopped / "run.json").read_text())["sittings"]] == [1, 1, 3]
    (stopped / "checkpoint.pt").unlink()
    assert "has 3 of 3 epochs" in run(*resume).err


def test_a_checkpoint_runs_no_code(stopped, tmp_path, capsys):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    torch.save({"history": Touches()}, stopped / "checkpoint.pt")
    assert main(["train", "--out", str(stopped), "--resume"]) == 1
    assert "checkpoint.pt: cut short, damaged or not" in capsys.readouterr().err
    assert not (tmp_path / "touched").exists()
