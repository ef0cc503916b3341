import copy
import warnings

import pytest
import torch

from pgdet import ops
from pgdet.datasets import GeneratedRooms
from pgdet.models.records import to_device
from pgdet.transforms import PrecomputeGeometry
from tests.helpers import MODELS, batch_of, small_pipeline, training_scenes

CUDA = torch.device("cuda")


def step(model, scenes):
    losses = model.loss(scenes)
    if torch.cuda.is_available():
        sum(losses.values()).backward()
    return losses


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("precomputed", [False, True])
def test_losses_are_the_cpus(name, precomputed):
    pipeline = small_pipeline(name)
    scenes, model = training_scenes(pipeline, [2500, 1800]), pipeline.model.eval()
    expected = model.loss(batch_of(scenes))
    scenes = map(PrecomputeGeometry(model.backbone), scenes) if precomputed else scenes
    with ops.use_backend("triton"):
        losses = step(model.to(CUDA), to_device(batch_of(list(scenes)), CUDA))
    assert all(term.is_cuda for term in losses.values())
    torch.testing.assert_close(losses, expected, rtol=1e-2, atol=1e-4, check_device=False)


@pytest.mark.parametrize("name", MODELS)
def test_gradients_are_the_cpus(real_gpu, name):
    pipeline = small_pipeline(name)
    scenes, models = batch_of(training_scenes(pipeline, [2500, 1800])), [pipeline.model.eval()]
    models.append(copy.deepcopy(pipeline.model).to(CUDA))
    step(models[0], scenes)
    with ops.use_backend("triton"):
        step(models[1], to_device(scenes, CUDA))
    theirs, ours = (torch.cat([p.grad.flatten().cpu() for p in model.parameters()]) for model in models)
    assert (ours - theirs).norm() < 0.02 * theirs.norm()


@pytest.mark.parametrize("name", MODELS)
def test_bfloat16_keeps_float32_geometry(name):
    pipeline = small_pipeline(name)
    scenes, model = to_device(batch_of(training_scenes(pipeline, [2500, 1800])), CUDA), pipeline.model.to(CUDA)
    full = step(model, scenes)
    with torch.autocast("cuda", torch.bfloat16):
        half = step(model, scenes)
        if "vote" in half:
            trace = model.trace(scenes)
            assert trace.votes.pos.dtype == trace.proposals.boxes.dtype == torch.float32
    term = "vote" if "vote" in full else "label"
    assert 0 < abs(half[term].item() / full[term].item() - 1) < 0.1


def waits(model, scenes):
    with warnings.catch_warnings(record=True) as caught, ops.use_backend("triton"):
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            step(model, to_device(batch_of(scenes), CUDA))
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return sum("synchronizing" in str(each.message) for each in caught)


# Each ball query that is not precomputed needs its number of edges, and a loss its number of positives. The votes are
# checked just before their ball query. Each sampler and each kind of anchor gives rows whose number is not known.
@pytest.mark.parametrize(
    ("name", "most"), [("votenet", 3), ("gce_votenet", 3), ("surface_biased", 18), ("labeller", 0)]
)
def test_the_host_waits_only_for_sizes_that_it_cannot_know(name, most):
    pipeline = small_pipeline(name)
    model = pipeline.model.to(CUDA)
    plain = training_scenes(pipeline, [2000] * 5)
    scenes = list(map(PrecomputeGeometry(model.backbone), plain))
    assert waits(model, plain) > waits(model, scenes) == waits(model, scenes[:2])
    assert waits(model, scenes) <= most


@pytest.mark.parametrize("name", ["surface_biased", "labeller"])
def test_evaluation_scores_as_on_the_cpu(name):
    pipeline, scenes = small_pipeline(name), GeneratedRooms("val", val_count=1)
    pipeline.model.eval()
    expected = pipeline.evaluate(scenes).headline()
    pipeline.move_to("cuda")
    assert pipeline.evaluate(scenes).headline() == pytest.approx(expected, abs=0.01)
