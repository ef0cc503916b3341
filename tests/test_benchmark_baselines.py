"""The baselines must do the work that they are timed for."""

import pytest
import torch

from tests.helpers import build, randomize_norms, rooms


@pytest.mark.parametrize("name", ["Stock", "BestParts"])
@torch.no_grad()
def test_they_compute_the_same_network(name, monkeypatch):
    for library in "torch_cluster", "fpsample":
        pytest.importorskip(library)
    from benchmarks import baselines
    from pgdet import ops

    # torch-cluster cuts full balls off in another order, and fpsample starts elsewhere. Take both out of play.
    limits = [f"sa{level}/Level.limit = 512" for level in (1, 2, 3, 4)] + ["Clustering.limit = 512"]
    pipeline = build(params=limits if name == "Stock" else [])
    monkeypatch.setattr(baselines, "bucket_fps", lambda pos, count, height: ops.fps(pos, count))

    detector, (scene,) = randomize_norms(pipeline.model).eval(), rooms(pipeline.preprocessor, [3000])
    baseline = baselines.Stock(detector) if name == "Stock" else baselines.BestParts(detector, 5)
    torch.testing.assert_close(baseline(scene.pos, scene.x), detector(scene).raw, rtol=1e-3, atol=1e-3)
