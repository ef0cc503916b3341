import csv
import json
import re

import pytest
import torch

import pgdet
from pgdet.io import read_weights
from pgdet.training import CosineDecay, Recipe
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


def test_the_loss_falls(run, tmp_path):
    params = ["GeneratedRooms.train_count = 2", "GeneratedRooms.val_count = 1", "Recipe.epochs = 60"]
    log = run(*command(tmp_path, params, [*SMALL, "experiments/overfit.gin"])).err
    first, *_, last = map(float, re.findall(r"loss ([\d.]+)", log))
    assert last < first / 2


@pytest.mark.slow
def test_votenet_overfits_two_real_scans(run, scannet, tmp_path):
    (tmp_path / "data").mkdir()
    for path in *scannet.glob("scene0000_00_*"), *scannet.glob("scene0003_00_*"):
        (tmp_path / "data" / path.name).symlink_to(path.resolve())
    data, files = ("--data", tmp_path / "data"), ["models/votenet.gin", "data/scannet.gin", "experiments/overfit.gin"]
    run("train", *flags(files), *data, "--out", tmp_path / "run")
    run("evaluate", "--weights", tmp_path / "run/weights.safetensors", *data, "--out", tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["mAP@0.25"] >= 80


def test_a_loss_that_is_not_finite_stops_the_run(capsys, tmp_path):
    assert pgdet.cli.main([*map(str, command(tmp_path / "run", [*QUICK, "Voting.weight = 1e999"]))]) == 1
    assert "not finite in vote" in (message := capsys.readouterr().err) and "train-" in message
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("files", "params", "message"),
    [
        ([], [], "--gin_file"),
        (["models/votnet.gin"], [], "Did you mean models/votenet.gin"),
        (["models/votenet.gin"], [], "data/scannet.gin"),
        (["data/rooms.gin"], [], "Detector"),
        (["models/votenet.gin", "data/scannet.gin"], [], "predicts no yaw"),
        (SMALL, ["RandomTurn.degrees = 5"], "no effect"),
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
