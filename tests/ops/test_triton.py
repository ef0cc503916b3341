"""The GPU's kernels on any machine: run in Triton's interpreter, and compiled for two cards."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from pgdet import ops
from tests.ops.clouds import SHAPES, check_ball_query, check_fps, check_knn, make_scenes

pytest.importorskip("triton")


@pytest.fixture
def interpreted():
    if os.environ.get("TRITON_INTERPRET") != "1":
        pytest.skip("tests/gpu runs these kernels on the GPU itself")
    with ops.use_backend("triton"):
        yield


def ragged(shape):
    """Blocks of queries span several scenes here, some of them empty."""
    return make_scenes([(shape, 300, 21), ("volume", 0, 3), (shape, 2, 5), ("flat", 9, 0), (shape, 129, 12)], 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_kernel_equals_brute_force(interpreted, shape):
    check_fps(ragged(shape), 14)
    for radius, limit in (0.25, 4), (0.5, 1), (100, 200):
        check_ball_query(ragged(shape), radius, limit)
    for k in 1, 3:
        check_knn(ragged(shape), k)


@pytest.mark.parametrize("shape", ["volume", "lattice", "duplicates"])
def test_fps_beyond_the_registers(interpreted, shape):
    check_fps(make_scenes([(shape, 9000, 0), (shape, 4097, 0), (shape, 5, 0)], 0), 12)


def test_fps_to_the_last_point(interpreted, monkeypatch):
    monkeypatch.setattr("pgdet.ops.triton_backend._LARGEST_BLOCK", 16)
    check_fps(make_scenes([("duplicates", 45, 0)], 0), 50)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nan_leads_to_no_row_of_another_scene(interpreted):
    pos, batch = torch.rand(40, 3), torch.arange(40) // 20
    pos[[0, 7, 20]], pos[25] = torch.nan, -torch.inf
    picks = ops.fps(pos, 20, batch)
    assert picks.view(2, 20).sort().values.flatten().tolist() == list(range(40))
    for source, target in ops.knn(pos, pos, 3, batch, batch), ops.ball_query(pos, pos, 0.5, 4, batch, batch):
        assert len(source) and torch.equal(batch[source], batch[target])


def test_each_kernel_compiles_without_spills_or_fused_rounding(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = sys.executable, "-m", "benchmarks.gpu_kernels", "--json"
    kernels = json.loads(subprocess.check_output(command, env=environment, cwd=Path(__file__).parents[2]))
    assert {(each["kernel"], each["card"]) for each in kernels} == {
        (name, card) for name in ("farthest_points", "balls", "nearest_points") for card in ("sm_80", "sm_90")
    }
    for each in kernels:
        assert each["spilt bytes"] == each["fused multiply-adds"] == 0 < each["registers"], each
