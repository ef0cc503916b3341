import numpy as np
import pytest
import torch

from pgdet.models.records import to_device
from tests.reference import cases
from tests.reference.cases import assert_features, assert_near


@pytest.mark.parametrize("name", cases.ALL)
def test_the_recordings_match(reference, gpu_backend, name):
    if not (reference / "reference" / name).exists():
        pytest.skip("this case was not given")
    case = cases.load(reference, name)
    model, scene, recorded = case.pipeline().model.cuda(), to_device(case.scene, torch.device("cuda")), case.recorded
    with torch.no_grad():
        trace = model.trace(scene)
    np.testing.assert_array_equal(trace.features.seeds.index.cpu(), recorded["seed_indices"])
    assert_features(trace.votes.x.cpu(), recorded["vote_features"])
    assert_near(trace.clusters.pos.cpu(), recorded["cluster_xyz"])
    for field in "boxes", "objectness", "class_probs":
        assert_near(getattr(trace.proposals.cpu(), field), recorded[field])
    total = sum(model.loss(scene).values()).item()
    assert total == pytest.approx(case.unpadded("loss/total"), rel=3e-3 if case.rbgnet else 1e-3)
