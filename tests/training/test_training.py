import csv
import dataclasses
import functools
import itertools
import json
import re
import signal
import subprocess
import sys

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader

import pgdet
from pgdet.cli import main
from pgdet.datasets import GeneratedRooms
from pgdet.inference.detection import DetectionPipeline
from pgdet.io import read_weights
from pgdet.ops.kernels.tiles import HAS_BFLOAT16
from pgdet.training import CosineDecay, Recipe, loading
from pgdet.training.module import Training
from pgdet.wiring import Overrides, configured
from tests.helpers import SMALL, flags
from tests.training.runs import QUICK, assert_same_weights, command, logged, tensors


def test_votenets_published_schedule():
    with configured(Overrides(["recipes/votenet.gin"])):
        recipe = Recipe()
    assert [recipe.rate_factor(epoch) for epoch in (0, 79.9, 80, 120, 179)] == pytest.approx([1, 1, 0.1, 0.01, 0.001])
    assert [recipe.momentum(epoch) for epoch in (0, 19, 20, 40, 500)] == [0.5, 0.5, 0.25, 0.125, 0.001]


def test_the_recipe_reaches_the_optimiser(run, tmp_path, monkeypatch):
    def note(optimizer, *args):
        group, norm = optimizer.param_groups[0], models[0].head.mlp.blocks[0].norm
        length = torch.nn.utils.get_total_norm([each.grad for each in group["params"]]).item()
        seen.append((group["lr"], group["weight_decay"], norm.momentum, length))

    seen, models = [], []
    monkeypatch.setattr(Training, "on_train_start", lambda self: models.append(self.model))
    params = "drop_last = True", "norm_momentum = 0.4", "norm_momentum_half_life = 1", "max_gradient_norm = 0.5"
    params = [*QUICK, *(f"Recipe.{param}" for param in params), "StepDecay.epochs = [1]", "Recipe.repeats = 2"]
    with register_optimizer_step_post_hook(note):
        run(*command(tmp_path, params, [*SMALL, "recipes/mmdet3d.gin"]))
    assert seen == [pytest.approx(each) for each in [(0.008, 0.01, 0.4, 0.5)] * 2 + [(0.0008, 0.01, 0.2, 0.5)] * 2]
    assert [row["learning_rate"] for row in logged(tmp_path)] == pytest.approx([0.008, 0.0008])


def test_a_recipe_keeps_nothing_of_the_one_before():
    def optimisation(*names):
        with configured(Overrides([f"recipes/{name}.gin" for name in names])):
            return dataclasses.replace(Recipe(), validate_every=1)

    for earlier, later in itertools.permutations(
        ["votenet", "mlcvnet", "mmdet3d", "rbgnet", "labeller", "finetune"], 2
    ):
        assert optimisation(earlier, later) == optimisation(later)


def test_a_validation_split_without_boxes_is_refused_at_once(refused, tmp_path, monkeypatch):
    get = GeneratedRooms.get
    monkeypatch.setattr(
        GeneratedRooms, "get", lambda self, index: get(self, index).update({"boxes": torch.empty(0, 7)})
    )
    assert "no validation scene has a box" in refused(*command(tmp_path))


def test_cosine_schedule():
    assert [CosineDecay(0.1)(done, 100) for done in (0, 5, 50, 100)] == pytest.approx([0, 0.497, 0.5, 0], abs=1e-3)


def test_a_run_is_repeated_by_its_config_and_seed(run, tmp_path):
    run(*command(tmp_path / "first"))
    run(*command(tmp_path / "again", [], [tmp_path / "first/config.gin"]))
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
        assert process.communicate(timeout=60)[1].endswith("checkpoint.pt\npgdet: interrupted\n")
    assert process.returncode == 130
    assert pgdet.load(tmp_path / "weights.safetensors").class_names


def test_a_bad_data_file_stops_the_run_before_it_starts(capsys, tmp_path):
    (tmp_path / "scan_vert.npy").write_bytes(b"\x93NUMPY")
    args = "train", *flags(SMALL), f"--data={tmp_path}", f"--out={tmp_path / 'run'}"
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


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_change_nothing_and_get_the_overrides(run, tmp_path, monkeypatch, method):
    steps = ["Augmentation.steps = [@RandomScale()]", "GeneratedRooms.points = 3000", "Preprocessor.points = 2000"]
    run(*command(tmp_path / "alone", [*QUICK, *steps, "RandomScale.high = 2"]))
    run(*command(tmp_path / "default", [*QUICK, *steps]))
    loader = functools.partial(DataLoader, multiprocessing_context=method)
    monkeypatch.setattr(loading, "DataLoader", loader)
    run(*command(tmp_path / "workers", [*QUICK, *steps, "RandomScale.high = 2"]), "--workers", 2)
    assert_same_weights(tmp_path / "alone", tmp_path / "workers")
    assert logged(tmp_path / "alone") == logged(tmp_path / "workers") != logged(tmp_path / "default")


def test_the_run_folder(run, tmp_path, monkeypatch):
    scores, evaluate = iter([0.2, 0.5, 0.3]), DetectionPipeline.evaluate

    def best_in_the_middle(*args):
        result = evaluate(*args)
        return dataclasses.replace(result, ap=result.ap * 0 + next(scores))

    monkeypatch.setattr(DetectionPipeline, "evaluate", best_in_the_middle)
    printed = run(*command(tmp_path, [*QUICK, "Recipe.epochs = 3", "Recipe.validate_every = 1"]), "--seed", 7)
    assert re.search(r"epoch 2/3: .*mAP@0.25 50.0.*data [\d.]+ s, step [\d.]+ s, 0:00:\d\d left", printed.err)
    assert "epoch 2 of 3" in read_weights(tmp_path / "best.safetensors").origin
    assert "epoch 3 of 3" in read_weights(tmp_path / "weights.safetensors").origin

    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["seed"], record["sittings"][0]["versions"]["torch"]) == (7, torch.__version__)
    assert len(set(record["fingerprints"].values())) == 2
    board, rows = EventAccumulator(str(tmp_path / "tensorboard")).Reload(), logged(tmp_path)
    for name in "loss/vote", "AP@0.5/chair":
        assert [event.value for event in board.Scalars(name)] == pytest.approx([row[name] for row in rows])


def test_the_scene_whose_loss_is_not_finite_is_named(capsys, tmp_path, monkeypatch):
    get = GeneratedRooms.get

    def with_a_huge_box(self, index):
        scene = get(self, index)
        scene.boxes[:, :3] *= 1e30 if index == 2 else 1
        return scene

    monkeypatch.setattr(GeneratedRooms, "get", with_a_huge_box)
    assert main([*map(str, command(tmp_path, [*QUICK, "Recipe.batch_size = 4"]))]) == 1
    assert re.search("on the scene train-2: the loss is not finite in .*center", capsys.readouterr().err)


def test_accumulating_halves_the_parts_and_keeps_the_steps(run, refused, tmp_path):
    params = [*QUICK, "Recipe.repeats = 3", "Recipe.batch_size = 4", "Recipe.accumulate = 2"]
    run(*command(tmp_path / "run", params))
    assert [row["step"] for row in logged(tmp_path / "run")] == [2, 5]
    assert tensors(tmp_path / "run")["head.mlp.blocks.0.norm.num_batches_tracked"] == 12
    assert "multiple of 3" in refused(*command(tmp_path / "other", [*params, "Recipe.accumulate = 3"]))


@pytest.mark.parametrize("model", ["votenet", "gce_votenet", "surface_biased", "labeller"])
def test_bfloat16_gives_nearly_the_same_first_loss(run, tmp_path, model):
    files = [f"models/{model}.gin", *["experiments/small.gin", "data/rooms.gin"] * (model != "labeller")]
    params = [
        *QUICK,
        "Recipe.epochs = 1",
        "Recipe.repeats = 1",
        "Recipe.batch_size = 4",
        "Recipe.max_gradient_norm = 10",
    ]
    for precision in "float32", "bfloat16":
        run(*command(tmp_path / precision, [*params, f"Recipe.precision = '{precision}'"], files))
    (full,), (half,) = (
        [row.get("loss/vote", row["loss"]) for row in logged(tmp_path / name)] for name in ("float32", "bfloat16")
    )
    assert half == pytest.approx(full, rel=0.05)
    if HAS_BFLOAT16 or model != "votenet":  # Else all its layers are fused kernels that stay in float32.
        assert half != full
    assert {tensor.dtype for tensor in tensors(tmp_path / "bfloat16").values()} == {torch.float32, torch.int64}
