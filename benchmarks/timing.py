"""How the benchmarks measure and report."""

import contextlib
import statistics
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import torch

Row = dict[str, str]
_Name = TypeVar("_Name", bound=Hashable)


def milliseconds(tasks: Mapping[_Name, Callable[[], object]], rounds: int, warm: bool = True) -> dict[_Name, float]:
    """Each task's median time. They take turns, so that a slow spell of the machine hits them all.

    With ``warm``, each timed run follows one that is not.
    """
    times: dict[_Name, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds):
        for name, task in tasks.items():
            if warm:
                _finish(task)
            start = time.perf_counter()
            _finish(task)
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in times.items()}


def _finish(task: Callable[[], object]) -> None:
    task()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def megabytes(field: str) -> float:
    """This process's size, ``VmRSS``, or its peak, ``VmHWM``. It needs Linux."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000


def matrix_rate() -> float:
    """The GFLOP/s of the faster of torch's two libraries, in float32."""
    rows, weight = torch.randn(4096, 1024), torch.randn(1024, 1024)
    image, kernel = rows.view(1, 64, 64, -1).permute(0, 3, 1, 2), weight[..., None, None]
    ms = milliseconds({"mm": lambda: rows @ weight, "oneDNN": lambda: torch.conv2d(image, kernel)}, 5)
    return 2 * rows.numel() * 1024 / min(ms.values()) / 1e6


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def verdict(met: bool) -> str:
    return "" if met else " MISSED"


def lead(theirs: float, ours: float, target: float) -> str:
    return f"{theirs:.{int(theirs < 100)}f} ms, {theirs / ours:.1f}x{verdict(theirs >= target * ours)}"


def within(ms: float, target: float) -> str:
    return f"{ms:.{int(ms < 100)}f}{verdict(ms < target)}"
