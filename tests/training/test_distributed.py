import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.helpers import STARTER_WEIGHTS, flags
from tests.training.in_two_processes import MODELS, ROOMS
from tests.training.runs import logged, tensors

TORCHRUN = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"
ON_LOOPBACK = "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"


def torchrun(*args):
    environment = {
        **os.environ,
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
    }
    root, args = Path(__file__).parents[2], [*TORCHRUN, *ON_LOOPBACK, "-m", *map(str, args)]
    return subprocess.run(args, capture_output=True, text=True, cwd=root, env=environment, timeout=500)


@pytest.fixture
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_two_processes_train_each_model_and_validate_as_one_does(run, tmp_path, one_thread):
    result = torchrun("tests.training.in_two_processes", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "must be a multiple of 2" in result.stderr and not (tmp_path / "refused").exists()
    first, second = json.loads((tmp_path / "visits.json").read_text())
    assert len(first) == len(second) and sorted(first + second) == [0, 1, 2, 3]
    for model in MODELS:
        steps = {int(tensor) for name, tensor in tensors(tmp_path / model).items() if "num_batches" in name}
        assert max(steps) == logged(tmp_path / model)[-1]["step"] + 1 == 4
        data = "--data", "generated", *flags((), [*ROOMS, f"GeneratedRooms.yawed = {'labeller' in model}"])
        run("evaluate", "--weights", tmp_path / model / "weights.safetensors", *data, "--out", tmp_path / "alone.json")
        for name, (value,) in json.loads((tmp_path / "alone.json").read_text())["runs"].items():
            assert logged(tmp_path / model)[-1][name] == value


def test_two_processes_evaluate_to_exactly_one_processs_scores(run, tmp_path, one_thread):
    args = "evaluate", "--data", "generated", *flags((), ["GeneratedRooms.val_count = 9"]), "--repeats", 2
    args = *args, "--weights", STARTER_WEIGHTS, "--out"
    result = torchrun("pgdet", *args, tmp_path / "two.json")
    assert result.stdout == run(*args, tmp_path / "one.json").out, result.stderr
    assert (tmp_path / "two.json").read_text() == (tmp_path / "one.json").read_text()
    assert json.loads((tmp_path / "one.json").read_text())["mAP@0.25"] > 50
