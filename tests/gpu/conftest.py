import pytest
import torch

from pgdet import ops
from pgdet.ops import backends
from tests.gpu.simulation import simulated_gpu


@pytest.fixture
def real_gpu():
    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")


@pytest.fixture(autouse=True)
def gpu(request):
    if request.config.getoption("--simulate-gpu") and "real_gpu" not in request.fixturenames:
        with simulated_gpu():
            yield
    else:
        yield request.getfixturevalue("real_gpu")


@pytest.fixture(params=["triton", "torch_cluster", "numba"])
def gpu_backend(request, gpu):
    pytest.importorskip(request.param)
    if request.param == "torch_cluster" and not backends.works_on(request.param, torch.device("cuda")):
        pytest.skip("torch-cluster is not built for CUDA")
    with ops.use_backend(request.param):
        yield request.param
