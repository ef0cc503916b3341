"""From scratch, each model learns two real scans."""

import json

import pytest

from tests.helpers import flags

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("files", "figure", "target"),
    [
        (["experiments/votenet_scannet.gin", "experiments/overfit.gin"], "mAP@0.25", 80),
        (["experiments/gce_votenet_scannet.gin", "experiments/overfit.gin"], "mAP@0.25", 80),
        (["experiments/surface_biased_scannet.gin", "experiments/overfit.gin"], "mAP@0.25", 80),
        (["models/labeller.gin", "experiments/overfit_labeller.gin"], "voxel accuracy", 90),
    ],
    ids=["VoteNet", "GCE VoteNet", "surface-biased", "labeller"],
)
def test_overfits_two_real_scans(run, scannet, tmp_path, files, figure, target):
    (tmp_path / "data").mkdir()
    for path in *scannet.glob("scene0000_00_*"), *scannet.glob("scene0003_00_*"):
        (tmp_path / "data" / path.name).symlink_to(path.resolve())
    data = "--data", tmp_path / "data"
    run("train", *flags(files), *data, "--out", tmp_path / "run")
    run("evaluate", "--weights", tmp_path / "run/weights.safetensors", *data, "--out", tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())[figure] >= target
