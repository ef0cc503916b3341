import csv
import json
import re

import filelock
import numpy as np
import pytest
from PIL import Image
from scipy.stats import ttest_ind

from pgdet.cli import main
from pgdet.metrics.spread import difference
from pgdet.training.ablation import read_experiment
from pgdet.training.job import Job, Setup
from pgdet.wiring import Overrides
from pgdet.wiring.files import SHIPPED
from tests.helpers import SMALL, STARTER_WEIGHTS, flags
from tests.training.runs import QUICK

EXPERIMENT = """
import pgdet.training.ablation
Ablation.variants = {'gentle': [], '=rough | $x^$': ['rough.gin', 'Recipe.weight_decay = 0.1']}
Ablation.common = ['recipes/finetune.gin', 'Recipe.repeats = 1']
Ablation.seeds = [0, 1]
"""


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_welchs_interval():
    first, second = [4, 5, 6], [0, 1, 2, 7, 5]
    expected = ttest_ind(first, second, equal_var=False).confidence_interval()
    assert difference(first, second) == pytest.approx((2, *expected))
    assert difference([4], [1, 2]) == (2.5, None, None)


def test_an_ablation_goes_on_where_it_was_and_tabulates_its_runs(run, refused, tmp_path):
    (tmp_path / "study.gin").write_text(EXPERIMENT)
    (tmp_path / "rough.gin").write_text("Recipe.accumulate = 3\n")
    out = tmp_path / "out"
    args = (
        "ablate",
        tmp_path / "study.gin",
        "--weights",
        STARTER_WEIGHTS,
        "--data=generated",
        "--out",
        out,
        *flags((), [*QUICK, "GeneratedRooms.val_count = 8"]),
    )
    assert "variant gentle: " in refused(*args, "--gin_param=RayGrouper.rays = 6") and not out.exists()
    assert run(*args, "--gin_param=Ablation.seeds = [0]").err.count("epoch 2/2") == 2
    assert run(*args).err.count("epoch 2/2") == 2

    scores = [json.loads(path.read_text()) for path in sorted(out.glob("runs/*/seed-*/scores.json"))]
    rough, gentle = np.reshape([each["mAP@0.5"] for each in scores], (2, 2))
    assert len({*rough, *gentle}) > 2
    row = table(out / "runs.csv")[3]
    assert (row["figure"], row["variant"]) == ("mAP@0.5", "'=rough | $x^$")
    expected = [*rough, rough.max(), rough.mean(), abs(rough[0] - rough[1]) / 2**0.5]
    assert [float(row[name]) for name in ("seed 0", "seed 1", "max", "mean", "s.d.")] == pytest.approx(expected)
    assert float(table(out / "differences.csv")[1]["difference"]) == pytest.approx(rough.mean() - gentle.mean())
    first = table(out / "classes.csv")[0]
    assert (float(first["chair"]), float(first["all classes"])) == pytest.approx(
        (scores[2]["classes"]["chair"]["AP@0.25"], scores[2]["mAP@0.25"])
    )
    assert rf"| mAP@0.5 | =rough \| \$x^\$ | {rough[0]:.1f} |" in (out / "report.md").read_text()
    assert Image.open(out / "plot.png").width > 500


def study(folder, variants):
    common = [*SMALL, *QUICK, "Recipe.schedule = None"]
    text = f"Ablation.variants = {variants}\nAblation.common = {common}\nAblation.seeds = [0]\nAblation.repeats = 2"
    (folder / "study.gin").write_text(f"import pgdet.training.ablation\n{text}")
    return "ablate", folder / "study.gin", "--data=generated", "--out", folder / "out"


def test_a_variants_own_file_prevails_and_twins_are_refused(refused, tmp_path):
    (tmp_path / "wide.gin").write_text("Clustering.radius = 0.6")
    study(tmp_path, {"wide": ["wide.gin"]})
    _, jobs = read_experiment(tmp_path / "study.gin", Job(Overrides(), "generated"))
    assert Setup.of(jobs["wide"]).pipeline.model.clustering.layer.radius == 0.6
    assert "same settings" in refused(*study(tmp_path, {"base": [], "same": ["Clustering.radius = 0.3"]}))


def test_a_run_that_diverges_leaves_the_others_their_turn(capsys, tmp_path):
    args = [*map(str, study(tmp_path, {"hot": ["Recipe.learning_rate = 1e30"], "base": []}))]
    assert main(args) == 1
    assert capsys.readouterr().err.endswith("the tables lack hot, since a run of each diverged\n")
    assert {row["variant"] for row in table(tmp_path / "out/runs.csv")} == {"base"}
    assert json.loads((tmp_path / "out/runs/base/seed-0/scores.json").read_text())["seeds"] == [0, 1]


def test_a_busy_run_comes_last_and_fine_tuned_ones_do_not_mix_with_others(run, capsys, tmp_path, monkeypatch):
    args = study(tmp_path, {"first": [], "second": ["Clustering.radius = 0.6"]})
    (lock := filelock.FileLock(tmp_path / "out/runs/first/seed-0/.lock")).acquire()
    monkeypatch.setattr("pgdet.training.ablation.time.sleep", lambda seconds: lock.release())
    assert re.findall(r"run \d of 2: (\w+)", run(*args, "--weights", STARTER_WEIGHTS).err) == ["second", "first"]
    assert main([*map(str, args)]) == 1
    assert "SHA-256 of --weights" in capsys.readouterr().err


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("ablations/*.gin")), ids=lambda path: path.stem)
def test_shipped_ablations_build_distinct_variants(path):
    more = ["data/scannet.gin"] if path.stem == "gce_codewords" else []
    base = Job(Overrides(more, ["GeneratedRooms.yawed = False"]), "generated")
    settings = [str(Setup.of(job).settings) for job in read_experiment(path, base)[1].values()]
    assert len(set(settings)) == len(settings) > 1
