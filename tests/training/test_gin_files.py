"""Every shipped file trains, and so do mixes and users' parts. Every row of the papers' page builds."""

import csv
import itertools
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pgdet
from pgdet.datasets import GeneratedRooms
from pgdet.inference import assembly
from pgdet.io import read_weights
from pgdet.training import Recipe
from pgdet.wiring import Overrides, configured
from pgdet.wiring.files import SHIPPED
from tests.helpers import MIX, SMALL, flags

DOCS = Path(__file__).parents[2] / "docs"
ONE_STEP = [
    *(f"Recipe.{name} = 1" for name in ("epochs", "repeats")),
    *(f"GeneratedRooms.{binding}" for binding in ("train_count = 2", "val_count = 1", "yawed = False")),
]


def completed(name):
    """The file with what else a run needs."""
    if "labeller" in name:
        return [name] if name.startswith("models") else ["models/labeller.gin", name]
    if name.startswith("models"):
        return [name, "data/rooms.gin"]
    return [name] if re.match("experiments/(?!overfit|small|brief)", name) else [*SMALL, name]


def train(run, out, files, params=(), *more):
    points = "Blocks.points = 1100" if "labeller" in files[0] else "Preprocessor.points = 2100"
    simulated = re.search("simulated|bundled", str(files))
    step = [each.replace("GeneratedRooms", "SimulatedScans") for each in ONE_STEP[:-1]] if simulated else ONE_STEP
    data = "simulated" if simulated else "generated"
    run("train", *flags(files, [*step, points, *params]), "--data", data, "--out", out, *more)
    tensors = read_weights(out / "weights.safetensors").tensors
    assert {int(tensor) for name, tensor in tensors.items() if name.endswith("num_batches_tracked")} == {1}
    with (out / "metrics.csv").open() as file:
        return {name.removeprefix("loss/") for name in next(csv.reader(file)) if name.startswith("loss/")}


@pytest.mark.parametrize("name", sorted(path.relative_to(SHIPPED).as_posix() for path in SHIPPED.glob("[!a]*/*.gin")))
def test_each_shipped_file_takes_a_step(run, tmp_path, name):
    assert train(run, tmp_path, completed(name)) & {"vote", "label"}


def test_a_mix_that_no_paper_has(run, tmp_path):
    terms = train(run, tmp_path, ["models/surface_biased.gin", "data/rooms.gin"], MIX)
    assert {"vote", "foreground", "scale", "coarse_mask", "fine_mask", "objectness", "size", "class"} <= terms
    kinds = {type(module).__name__ for module in pgdet.load(tmp_path / "weights.safetensors").model.modules()}
    assert {"GroupContextualEncoding", "ForegroundSampling", "RayGrouping", "CGNL", "GlobalSceneContext"} <= kinds


def test_a_users_own_parts_train_save_and_load(run, tmp_path):
    params = re.findall(
        r"--gin_param '(\S+ = @(?:OneBall|SceneMean|SeedsAround))'", (DOCS / "configuration.md").read_text()
    )
    imports = "--import", DOCS / "example_parts.py"
    assert len(params) == 3
    assert "activity" in train(run, tmp_path / "run", SMALL, [*params, "OneBall.width = 48"], *imports)
    assert pgdet.load(tmp_path / "run/weights.safetensors").model.backbone.out_channels == 48

    np.save(tmp_path / "room.npy", GeneratedRooms("val")[0].pos)
    detect = [
        sys.executable,
        "-m",
        "pgdet",
        "detect",
        tmp_path / "room.npy",
        "--weights",
        tmp_path / "run/weights.safetensors",
    ]
    assert re.search(
        r"example_parts\.\w+, which is not imported", subprocess.run(detect, capture_output=True, text=True).stderr
    )
    subprocess.run([*detect, *imports], check=True)


def expand(text):
    pieces = [
        piece.split(",") if odd else [piece] for odd, piece in zip(itertools.cycle([0, 1]), re.split("[{}]", text))
    ]
    return map("".join, itertools.product(*pieces))


ROWS = re.findall(r"^\| ([^|]*) \| `(\S+\.gin)` \|([^|]*)\|", (DOCS / "papers.md").read_text(encoding="utf-8"), re.M)


@pytest.mark.parametrize(("title", "file", "bindings"), ROWS, ids=[row[0] for row in ROWS])
def test_each_row_of_the_papers_page_builds(title, file, bindings):
    for name, *params in itertools.product(*map(expand, [file, *re.findall("`(.*?)`", bindings)])):
        with configured(Overrides([name], params)):  # It raises for a binding without effect.
            model, recipe = assembly.build(GeneratedRooms.classes, "evaluation").model, Recipe()
        assert recipe.epochs * recipe.repeats >= 180 and model.backbone.levels


def test_a_runs_config_is_a_base_for_an_ablation(run, tmp_path):
    train(run, tmp_path / "whole", ["models/surface_biased.gin", "data/rooms.gin"])
    terms = train(run, tmp_path / "less", [str(tmp_path / "whole/config.gin")], ["Detector.grouping = None"])
    assert "foreground" in terms and "scale" not in terms
