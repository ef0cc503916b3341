import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pgdet import InputError, ops
from pgdet.ops.layout import Layout
from tests.ops.clouds import SHAPES, check_ball_query, check_fps, check_knn, make_scenes

sizes = st.sampled_from([0, 1, 2, 3, 15, 16, 17, 64, 65, 255, 257, 700, 1025])
scene_specs = st.lists(st.tuples(st.sampled_from(list(SHAPES)), sizes, sizes), min_size=1, max_size=4)
seeds = st.integers(0, 1000)


@given(scene_specs, seeds, st.sampled_from([0, 1, 5, 100, 2000]))
def test_fps_equals_brute_force(backend, specs, seed, count):
    check_fps(make_scenes(specs, seed), count)


@given(scene_specs, seeds, st.sampled_from([0.01, 0.25, 0.5, 100]), st.sampled_from([1, 4, 64]))
def test_ball_query_equals_brute_force(backend, specs, seed, radius, limit):
    check_ball_query(make_scenes(specs, seed), radius, limit)


@given(scene_specs, seeds, st.sampled_from([1, 3, 20]))
def test_knn_equals_brute_force(backend, specs, seed, k):
    check_knn(make_scenes(specs, seed), k)


@pytest.mark.parametrize("shape", ["flat", "far outliers"])
def test_clouds_of_many_branches(backend, shape):
    ((pos, queries),) = scenes = make_scenes([(shape, 30000, 300)], 0)
    check_fps(scenes, 300)
    check_knn(scenes, 3)
    check_ball_query([(queries, pos[:6000])], 0.2, 4)


def test_a_batch_vector_that_was_changed_is_read_anew():
    pos, batch = torch.rand(6, 3), Layout.of_sizes([2, 4], torch.device("cpu")).batch()
    assert ops.fps(pos, 1, batch).tolist() == [0, 2]
    batch[2] = 0
    assert ops.fps(pos, 1, batch).tolist() == [0, 3]


def test_fps_gives_the_exact_count(backend):
    assert len(ops.fps(torch.rand(732, 3), 100)) == 100


def test_fps_never_repeats_a_row(backend):
    pos = torch.tensor([[0.0, 0, 0], [0, 0, 0], [1, 0, 0], [1, 0, 0]])
    assert ops.fps(pos, 10).tolist() == [0, 2, 1, 3]


def test_fps_can_pick_the_origin(backend):
    assert ops.fps(torch.tensor([[5.0, 0, 0], [4, 0, 0], [0, 0, 0]]), 2).tolist() == [0, 2]


def test_a_full_ball_keeps_its_first_points_not_its_nearest(backend):
    pos = torch.linspace(0.9, 0, 500).unsqueeze(1) * torch.tensor([1.0, 0, 0])
    assert ops.ball_query(pos, torch.zeros(1, 3), 1.0, 3)[0].tolist() == [0, 1, 2]


def test_survey_coordinates_keep_their_precision():
    pos = torch.randint(1024, (500, 3)).double() / 1024
    moved = pos + torch.tensor([5e5, 5e6, 300], dtype=torch.float64)
    assert torch.equal(ops.fps(moved, 50), ops.fps(pos, 50))
    assert torch.equal(ops.ball_query(moved, moved[:9], 0.2, 8), ops.ball_query(pos, pos[:9], 0.2, 8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda pos: ops.fps(pos[:, :2], 2), "shape"),
        (lambda pos: ops.fps(pos / 0, 2), "finite"),
        (lambda pos: ops.fps(pos, 0.5), "whole number"),
        (lambda pos: ops.fps(pos, 2, torch.tensor([1, 0, 0, 1])), "rising"),
        (lambda pos: ops.fps(pos, 2, torch.tensor([0, 0])), "for each point"),
        (lambda pos: ops.ball_query(pos, pos, -1, 2), "radius"),
        (lambda pos: ops.knn(pos, pos, 2, torch.zeros(4, dtype=torch.long)), "both"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(torch.rand(4, 3))


def test_kernels_are_cached_and_keep_to_torchs_threads():
    ops.fps(torch.rand(9, 3), 2)
    program = """
import numba, torch, pgdet
torch.set_num_threads(1)
pgdet.ops.fps(torch.rand(9, 3), 2)
print(torch.get_num_threads(), numba.get_num_threads(), len(pgdet.ops.kernels.fps.sample.__wrapped__.stats.cache_hits))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1", "1", "1"]


def test_python_threads_may_share_the_kernels_without_openmp():
    program = """
import concurrent.futures, torch, pgdet.ops
pos = torch.rand(40000, 3)
picks = list(concurrent.futures.ThreadPoolExecutor(4).map(lambda _: pgdet.ops.fps(pos, 999), range(40)))
assert all(torch.equal(each, picks[0]) for each in picks)
"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}, check=True)
