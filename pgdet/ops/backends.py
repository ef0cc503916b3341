"""Which backend does a search."""

import contextlib
import contextvars
import functools
import importlib
import importlib.util
import logging
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from pgdet.errors import InputError, require_choice
from pgdet.ops.layout import Layout

_MODULES = {"numba": "numba_backend", "triton": "triton_backend", "torch_cluster": "cluster_backend"}
# torch-cluster's neighbours must be searched and sorted again until their ties are settled.
_ON_CUDA = {"fps": ("torch_cluster", "triton"), "ball_query": ("torch_cluster", "triton"), "knn": ("triton",)}
_chosen: contextvars.ContextVar[Any] = contextvars.ContextVar("backend", default=None)

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def use_backend(backend: Any) -> Iterator[None]:
    """Within the block, search with ``"numba"``, ``"triton"`` or ``"torch_cluster"``, or with an object that has the
    three functions of their modules. ``None`` leaves the choice as it is."""
    token = _chosen.set(named_backend(backend) if isinstance(backend, str) else backend or _chosen.get())
    try:
        yield
    finally:
        _chosen.reset(token)


@functools.cache
def named_backend(name: str) -> Any:
    require_choice("backend", name, tuple(_MODULES))
    try:
        return importlib.import_module(f"pgdet.ops.{_MODULES[name]}")
    except (ImportError, OSError) as error:  # An extension that was built for another torch gives the latter.
        raise InputError(f"the backend {name} cannot be used: {error}") from error


def backend_for(search: str, pos: Tensor) -> Any:
    """The function that does this search."""
    usable = (name for name in (_ON_CUDA[search] if pos.is_cuda else ()) if works_on(name, pos.device))
    return getattr(_chosen.get() or named_backend(next(usable, "numba")), search)


@functools.cache
def works_on(name: str, gpu: torch.device) -> bool:
    """torch-cluster may have been built for the CPU alone, and Triton needs a C compiler for its launcher."""
    if importlib.util.find_spec(name) is None:
        return False
    pos = torch.zeros(1, 3, device=gpu)
    layout = Layout.of_sizes([1], pos.device)
    try:
        named_backend(name).fps(pos, layout, layout)
    except Exception as error:
        _log.warning("%s does not run on this GPU, and is left out: %s", name, str(error).partition("\n")[0])
        return False
    return True
