import csv
import functools
import re
import signal
import subprocess
import sys

import pytest
import torch

import pgdet
from pgdet.cli import main
from pgdet.io import read_weights
from pgdet.training import CosineDecay, Recipe
from pgdet.training.module import Training
from pgdet.wiring import Overrides, configured
from tests.helpers import SMALL, flags

QUICK = ["GeneratedRooms.train_count = 4", "GeneratedRooms.val_count = 2", "Recipe.epochs = 2", "Recipe.batch_size = 3"]


def command(out, params=QUICK, files=SMALL):
    return "train", *flags(files, params), "--data", "generated", "--out", out


def tensors(run_folder):
    return read_weights(run_folder / "weights.safetensors").tensors


def test_votenets_published_schedule():
    with configured(Overrides(["recipes/votenet.gin"])):
        recipe = Recipe()
    assert [recipe.rate_factor(epoch) for epoch in (0, 79.9, 80, 120, 179)] == pytest.approx([1, 1, 0.1, 0.01, 0.001])
    assert [recipe.momentum(epoch) for epoch in (0, 19, 20, 40, 500)] == [0.5, 0.5, 0.25, 0.125, 0.001]


def test_cosine_schedule():
    assert [CosineDecay(0.1)(done, 100) for done in (0, 5, 50, 100)] == pytest.approx([0, 0.497, 0.5, 0], abs=1e-3)


def test_a_run_is_repeated_by_its_config_and_seed(run, tmp_path):
    run(*command(tmp_path / "first"))
    run(*command(tmp_path / "again", [], [tmp_path / "first/config.gin"]), "--workers", 1)
    run(*command(tmp_path / "other"), "--seed", 1)
    torch.testing.assert_close(tensors(tmp_path / "again"), tensors(tmp_path / "first"), rtol=0, atol=0)
    assert not torch.equal(*(tensors(tmp_path / name)["head.mlp.output.bias"] for name in ("first", "other")))

    with (tmp_path / "first/metrics.csv").open() as file:
        last = list(csv.DictReader(file))[-1]
    terms = [float(value) for name, value in last.items() if name.startswith("loss/")]
    assert (len(terms), sum(terms)) == (8, pytest.approx(float(last["loss"])))
    assert pgdet.load(tmp_path / "first/weights.safetensors").class_names[2] == "chair"
    assert not any(
        "Recipe" in key or "Rooms" in key for key in read_weights(tmp_path / "first/weights.safetensors").bindings
    )


def test_votes_are_learnt(run, tmp_path):
    params = ["GeneratedRooms.train_count = 2", "GeneratedRooms.val_count = 1", "Recipe.epochs = 200"]
    run(*command(tmp_path, params, [*SMALL, "experiments/overfit.gin"]))
    with (tmp_path / "metrics.csv").open() as file:
        first, *_, last = (float(row["loss/vote"]) for row in csv.DictReader(file))
    assert last < first / 2


@pytest.mark.parametrize(
    ("param", "message"),
    [("Voting.weight = 1e999", "not finite in vote"), ("Recipe.learning_rate = 1e30", "diverged|no longer finite")],
)
def test_a_run_that_goes_wrong_stops(capsys, tmp_path, param, message):
    assert main([*map(str, command(tmp_path / "run", [*QUICK, "Recipe.schedule = None", param]))]) == 1
    assert re.search(f"error: training stopped in epoch 1.*({message})", capsys.readouterr().err)
    assert not (tmp_path / "run").exists()


def test_weights_that_are_not_finite_never_replace_good_ones(capsys, tmp_path, monkeypatch):
    def spoil(module, *args):
        if module.current_epoch == 1:
            module.model.head.mlp.blocks[0].norm.running_var[0] = torch.inf

    monkeypatch.setattr(Training, "on_train_batch_end", spoil)
    assert main([*map(str, command(tmp_path))]) == 1
    assert "running_var is no longer finite" in capsys.readouterr().err
    assert "epoch 1 of 2" in read_weights(tmp_path / "weights.safetensors").origin


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_run_with_a_failure_and_the_last_epochs_weights(tmp_path, number):
    args = [sys.executable, "-m", "pgdet", *map(str, command(tmp_path, [*QUICK, "Recipe.epochs = 999"]))]
    heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # Background jobs ignore it.
    with subprocess.Popen(args, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as process:
        next(line for line in process.stderr if line.startswith("epoch 1/"))
        process.send_signal(number)
        assert process.communicate(timeout=60)[1].endswith("last finished epoch\npgdet: interrupted\n")
    assert process.returncode == 130
    assert pgdet.load(tmp_path / "weights.safetensors").class_names


@pytest.mark.parametrize("workers", [0, 1])
def test_a_bad_data_file_gets_one_line(capsys, tmp_path, workers):
    (tmp_path / "scan_vert.npy").write_bytes(b"\x93NUMPY")
    args = "train", *flags(SMALL), f"--data={tmp_path}", f"--out={tmp_path / 'run'}", f"--workers={workers}"
    assert main(args) == 1
    assert re.fullmatch(r"training on .*\npgdet: error: .*scan_vert.npy: cut short.*\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("files", "params", "message"),
    [
        ([], [], "--gin_file"),
        (["models/votnet.gin"], [], "Did you mean models/votenet.gin"),
        (["models/votenet.gin"], [], "data/scannet.gin"),
        (["data/rooms.gin"], [], "Detector"),
        (["models/votenet.gin", "data/scannet.gin"], [], "predicts no yaw"),
        (SMALL, ["RandomTurn.degrees = 5"], "no effect"),
        (SMALL, ["Augmentation.steps = [@RandomTurn]"], "@RandomTurn()"),
        (SMALL, ["Recipe.epochs = 0"], "Recipe.epochs"),
    ],
)
def test_a_bad_configuration_leaves_no_folder(refused, tmp_path, files, params, message):
    assert message in refused(*command(tmp_path / "run", params, files))
    assert not (tmp_path / "run").exists()


def test_a_run_is_never_overwritten(refused, tmp_path):
    (tmp_path / "weights.safetensors").write_text("precious")
    assert "already there" in refused(*command(tmp_path))
    assert (tmp_path / "weights.safetensors").read_text() == "precious"
