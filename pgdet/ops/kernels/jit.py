"""How kernels are compiled, cached and given their threads."""

import contextlib
import functools
import logging
import os
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from numba.core import event

Kernel = Callable[..., Any]

# Without OpenMP, Numba falls back on a pool of its own, which aborts the process if two threads call on it at once.
_ONE_AT_A_TIME = threading.Lock()
_PROCESS, _LOCAL = os.getpid(), threading.local()


class _Announcer(event.Listener):
    """Says once why the first run after installation takes a while."""

    announced = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith("pgdet."):
            self.announced = True
            logging.getLogger(__name__).info("compiling kernels for this processor; later runs find them cached")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Kernel) -> Kernel:
    """Compile a single-threaded function on first use, and cache it on disk."""
    return _cached(function, parallel=False)


def _cached(function: Kernel, parallel: bool) -> Any:
    # Numba looks for changes in a kernel's own file alone, but has the helpers' code in its cache too.
    function.__qualname__ += f"_{_digest(Path(__file__).parent)}_{_digest(Path(function.__code__.co_filename).parent)}"
    compiled = numba.njit(nogil=True, error_model="numpy", parallel=parallel)(function)
    with contextlib.suppress(RuntimeError):  # Neither the package nor the user's cache folder can be written.
        compiled.enable_caching()
    return compiled


@functools.cache
def _digest(folder: Path) -> str:
    """Of the files there that have to do with kernels."""
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return f"{zlib.crc32(b''.join(text for text in sources if b'numba' in text or b'kernels.jit' in text)):08x}"


def inlined(function: Kernel) -> Kernel:
    """Compile a small helper into each kernel that calls it, so that vectors stay in registers."""
    return numba.njit(forceinline=True, error_model="numpy")(function)


def threaded(function: Kernel) -> Kernel:
    """Like :func:`kernel`, with each ``prange`` spread over as many threads as torch uses."""
    compiled = _cached(function, parallel=True)

    @functools.wraps(compiled, updated=())
    def run(*args: Any) -> Any:
        if os.getpid() != _PROCESS:  # GNU OpenMP does not survive a fork. To Python, a `prange` is a `range`.
            return function(*args)
        if getattr(_LOCAL, "threads", None) != (threads := torch.get_num_threads()):
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
            torch.set_num_threads(threads)  # Starting Numba's pool resets the OpenMP runtime they share.
            _LOCAL.threads = threads
        with _ONE_AT_A_TIME:
            return compiled(*args)

    return run


def as_array(tensor: torch.Tensor, dtype: torch.dtype | None = None) -> np.ndarray:
    """The tensor as a C-ordered array on the CPU, without a copy where it already is one."""
    if dtype is not None and dtype != tensor.dtype:
        tensor = tensor.to(dtype)
    return tensor.contiguous().numpy(force=True)
