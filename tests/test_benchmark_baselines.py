"""The baselines must do the work that they are timed for."""

import pytest
import torch

from benchmarks import baselines, gpu
from pgdet import ops
from tests.helpers import batch_of, randomize_norms, small_pipeline, training_scenes

NEEDS = {"STOCK": "torch_cluster", "BEST_PARTS": "fpsample", "DENSE_TORCH": "torch"}


@pytest.mark.parametrize("stack", NEEDS)
@pytest.mark.parametrize("name", ["votenet", "surface_biased", "labeller"])
@torch.no_grad()
def test_they_compute_the_same_network(stack, name):
    pytest.importorskip(NEEDS[stack])
    pipeline = small_pipeline(name)
    model, scenes = randomize_norms(pipeline.model).eval(), batch_of(training_scenes(pipeline, [1500, 1500]))
    baseline, exact = baselines.Baseline(model, getattr(baselines, stack)), ops.backends.named_backend("numba")
    # fpsample starts elsewhere, and torch-cluster cuts full balls off in another order.
    if stack == "BEST_PARTS" or name == "labeller":  # Its blocks repeat points.
        baseline.search.fps = exact.fps
    if stack == "STOCK":
        baseline.search.ball_query = exact.ball_query
    torch.testing.assert_close(baseline.loss(scenes), model.loss(scenes), rtol=1e-2, atol=1e-3)
    assert not any(isinstance(module, baselines.SharedMLP) for module in baseline.modules())


def test_the_gpu_benchmark_writes_its_table(tmp_path):
    (tmp_path / "few.gin").write_text("Preprocessor.points = 1500\nClustering.count = 16")
    files = "--gin_file=experiments/small.gin", f"--gin_file={tmp_path / 'few.gin'}"
    gpu.main(["--device=cpu", "--batch=2", "--rounds=1", *files, f"--out={tmp_path / 'gpu.md'}"])
    table = (tmp_path / "gpu.md").read_text()
    assert "torch-cluster is missing" in table and table.count("| pgdet |") == table.count("| dense PyTorch |") == 8
