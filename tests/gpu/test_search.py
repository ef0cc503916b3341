import pytest
import torch

from pgdet import ops

SIZES = torch.tensor([40000, 0, 9000, 700, 1])


def assert_as_on_cpu(search, *args):
    ours = search(*(each.cuda() if torch.is_tensor(each) else each for each in args))
    with ops.use_backend("numba"):
        assert ours.is_cuda and torch.equal(ours.cpu(), search(*args))


@pytest.mark.parametrize("lattice", [False, True])
def test_real_sizes_give_the_cpus_indices(gpu_backend, lattice):
    if lattice and gpu_backend == "torch_cluster":
        pytest.skip("on CUDA, torch-cluster settles ties in its own way")
    pos, batch = torch.rand(int(SIZES.sum()), 3) * torch.tensor([6, 5, 0.5]), torch.repeat_interleave(SIZES)
    pos = (pos * 8).round() / 8 if lattice else pos
    centers, center_batch = pos[::7].contiguous(), batch[::7].contiguous()
    assert_as_on_cpu(ops.fps, pos, 200 if gpu_backend == "torch_cluster" else 2048, batch)
    assert_as_on_cpu(ops.ball_query, pos, centers, 0.25, 16, batch, center_batch)
    assert_as_on_cpu(ops.knn, centers, pos[:45000], 3, center_batch, batch[:45000])


def test_the_anchors_of_two_scenes(gpu_backend):
    pos, anchors = (torch.rand(2 * count, 3) * 3 for count in (2048, 135_168))
    batch, anchor_batch = (torch.arange(2).repeat_interleave(len(each) // 2) for each in (pos, anchors))
    pos, anchors = ((each * 256).round() / 256 for each in (pos, anchors))  # No rounding, fused or not.
    assert_as_on_cpu(ops.ball_query, pos, anchors, 0.2, 8, batch, anchor_batch)
