import os
from pathlib import Path

import hypothesis
import pytest
import torch

if "PYTEST_XDIST_WORKER" in os.environ:  # Each worker, with the processes that it starts, has one core.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
if not torch.cuda.is_available():  # Triton reads this when it is imported, which PyG does.
    os.environ["TRITON_INTERPRET"] = "1"

from pgdet import ops
from pgdet.cli import main

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--simulate-gpu", action="store_true", help="run tests/gpu on a stand-in for CUDA")


def pytest_collection_modifyitems(items):
    """The longest tests come first, so that no worker is left with them at the end."""
    items.sort(key=lambda item: item.path.parent.name != "training")


@pytest.fixture(autouse=True)
def on_the_cpu(request, monkeypatch):
    """Only tests/gpu may find a GPU, where no run repeats exactly."""
    if request.path.parent.name != "gpu" and torch.cuda.is_available():
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def reference():
    """The folder of real scans and recorded outputs, which may not be redistributed."""
    if "PGDET_REFERENCE" not in os.environ:
        pytest.skip("PGDET_REFERENCE is not set")
    return Path(os.environ["PGDET_REFERENCE"])


@pytest.fixture(scope="session")
def scannet(reference):
    return reference / "data/scannet/votenet_export"


@pytest.fixture(scope="session")
def scan2cap(reference, tmp_path_factory):
    """Really trained weights, imported."""
    folder, path = reference / "data/weights/scan2cap", tmp_path_factory.mktemp("weights") / "scan2cap.safetensors"
    checkpoint, means = folder / "PRETRAIN_VOTENET_XYZ.pth", folder / "scannet_reference_means.npz"
    assert main(["import", str(checkpoint), f"--mean-sizes={means}", f"--out={path}"]) == 0
    return path


@pytest.fixture(scope="module", params=["numba", "torch_cluster"])
def backend(request):
    pytest.importorskip(request.param)
    with ops.use_backend(request.param):
        yield request.param


@pytest.fixture
def run(capsys):
    """Runs a command that must succeed, and returns what it printed."""

    def run(*args):
        status = main([str(arg) for arg in args])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed

    return run


@pytest.fixture
def refused(capsys):
    """Runs a command that must fail with one line and no result, and returns the line."""

    def refused(*args):
        assert main([str(arg) for arg in args]) == 1
        printed = capsys.readouterr()
        assert printed.out == ""
        (line,) = (line for line in printed.err.splitlines() if not line.startswith("compiling"))
        assert line.startswith("pgdet: error: ")
        return line

    return refused
