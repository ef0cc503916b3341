import copy
import json

import pytest
import torch
from torch._dynamo.testing import CompileCounter

import pgdet
from pgdet import InputError, ops
from pgdet.datasets import GeneratedRooms
from pgdet.inference.runtime import usable_device
from pgdet.io import read_weights
from pgdet.transforms import PrecomputeGeometry
from tests.helpers import MODELS, batch_of, small_pipeline, training_scenes
from tests.training.runs import QUICK, assert_same_weights, command


@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_precomputed_geometry_changes_nothing_and_spares_the_search(name, monkeypatch):
    pipeline = small_pipeline(name)
    model, scenes = pipeline.model.eval(), training_scenes(pipeline, [2500, 700, 1800])
    expected, ahead = model.loss(batch_of(scenes)), batch_of(list(map(PrecomputeGeometry(model.backbone), scenes)))
    search, searched = ops.ball_query, []
    monkeypatch.setattr(ops, "ball_query", lambda pos, *args: searched.append(len(pos)) or search(pos, *args))
    torch.testing.assert_close(model.loss(ahead), expected, rtol=0, atol=0)
    assert len(ahead.pos) not in searched
    assert len(ahead.center_rows) == (1 if name in ("rbgnet", "surface_biased") else 4)


def test_another_backbones_geometry_is_refused():
    ours, other = small_pipeline("votenet"), small_pipeline("votenet", ["sa2/Level.radius = 0.5"])
    with pytest.raises(InputError, match="another backbone"):
        ours.model(PrecomputeGeometry(other.model.backbone)(*training_scenes(ours, [2000])))


def test_forked_workers_precompute_and_the_weights_do_not_show_it(run, tmp_path):
    run(*command(tmp_path / "plain"))  # This starts the kernels' threads before the fork.
    run(*command(tmp_path / "ahead", [*QUICK, "Runtime.precompute = True"]), "--workers=2")
    assert_same_weights(tmp_path / "plain", tmp_path / "ahead")
    assert "Runtime" not in json.dumps(read_weights(tmp_path / "ahead/weights.safetensors").bindings)
    run("train", "--out", tmp_path / "ahead", "--resume", "--gin_param=Runtime.precompute = False")


def test_a_binding_chooses_the_backend(monkeypatch):
    backend, used = pytest.importorskip("pgdet.ops.triton_backend"), []
    for search in "fps", "ball_query", "knn":
        stand_in = getattr(ops.backends.named_backend("numba"), search)
        monkeypatch.setattr(backend, search, lambda *args, run=stand_in: used.append(run.__name__) or run(*args))
    pgdet.load(gin_params=["Runtime.backend = 'triton'"])(GeneratedRooms("val")[0].pos)
    assert set(used) == {"fps", "ball_query", "knn"}
    with pytest.raises(InputError, match="one of numba, triton"):
        pgdet.load(gin_params=["Runtime.backend = 'cuda'"])


def test_a_gpu_is_chosen_where_there_is_one(monkeypatch):
    monkeypatch.setattr(torch, "empty", lambda size, device: type("Probe", (), {"device": device}))
    for available, expected in (True, "cuda"), (False, "cpu"):
        monkeypatch.setattr(torch.cuda, "is_available", lambda available=available: available)
        assert usable_device("auto") == expected


def test_dense_layers_compile_once(monkeypatch):
    counter, compile_with = CompileCounter(), torch.compile
    monkeypatch.setattr(torch, "compile", lambda *args, **options: compile_with(*args, backend=counter, **options))
    mix = ["sa4/Level.context = @GroupContextualEncoding", "GroupContextualEncoding.groups = 4"]
    pipeline, plain = (small_pipeline("surface_biased", [*mix, f"Runtime.compile = {on}"]) for on in (True, False))
    plain.model.load_state_dict(copy.deepcopy(pipeline.model.state_dict()))
    graphs = []
    for sizes in [1500, 1500], [1900, 1900], [1700, 1700, 1700], [1300, 1300]:
        scenes = batch_of(training_scenes(pipeline, sizes))
        with pipeline.runtime.active():
            losses = pipeline.model.loss(scenes)
        sum(losses.values()).backward()
        graphs.append(counter.frame_count)
        assert losses["vote"].item() == pytest.approx(plain.model.loss(scenes)["vote"].item(), rel=0.02)
    assert graphs[0] == graphs[-1] > 10
