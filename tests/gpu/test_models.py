import copy
import warnings

import pytest
import torch
from torch_geometric.data import Data

from pgdet import ops
from pgdet.datasets import GeneratedRooms
from pgdet.models.records import to_device
from pgdet.transforms import PrecomputeGeometry
from tests.helpers import MODELS, batch_of, randomize_norms, small_pipeline, training_scenes, watch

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
    full, hidden = step(model, scenes), watch(model.backbone.propagation[0])
    with torch.autocast("cuda", torch.bfloat16):
        half = step(model, scenes)
        assert hidden[0].dtype == torch.bfloat16
        if "vote" in half:
            trace = model.trace(scenes)
            assert trace.votes.pos.dtype == trace.proposals.boxes.dtype == torch.float32
    term = "vote" if "vote" in full else "label"
    assert abs(half[term].item() / full[term].item() - 1) < 0.1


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


def test_a_labeller_labels_as_on_the_cpu():
    pipeline, pos = small_pipeline("labeller"), GeneratedRooms("val")[0].pos[::4]
    randomize_norms(pipeline.model).eval()
    block = Data(pos=pos[pos[:, 0] > 0])
    expected = pipeline.infer(block)
    pipeline.move_to("cuda")
    torch.testing.assert_close(pipeline.infer(block), expected, rtol=1e-3, atol=1e-3)


def test_compiled_layers_give_the_same_loss(real_gpu):
    eager, compiled = (small_pipeline("votenet", [f"Runtime.compile = {on}"]) for on in (False, True))
    compiled.model.load_state_dict(eager.model.state_dict())
    scenes = to_device(batch_of(training_scenes(eager, [2500, 1800])), CUDA)
    with compiled.runtime.active():
        ours, theirs = (each.model.to(CUDA).loss(scenes)["vote"].item() for each in (compiled, eager))
    assert ours == pytest.approx(theirs, rel=1e-3)
