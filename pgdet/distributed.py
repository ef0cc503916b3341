"""The processes that ``torchrun`` starts. Without it there is one, and all of this is a plain call."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from pgdet.errors import InputError
from pgdet.progress import with_progress

_Result = TypeVar("_Result")


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def local_size() -> int:
    """The processes on each machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", world_size())) if dist.is_initialized() else 1


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Join the other processes, if there are any. Gives this one's own device."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    except RuntimeError as error:
        if re.search("(closed|reset) by peer", str(error)):
            raise InputError("another process of this run has stopped, and its message says why") from error
        raise
    finally:
        if device.type != "cuda" or sys.exception() is None:  # NCCL may wait here for peers that wait for this one.
            dist.destroy_process_group()


def on_each(work: Callable[[], _Result]) -> list[_Result]:
    """Every process's result, by rank. If one meets bad input, all stop with its error."""
    if world_size() == 1:
        return [work()]
    own: Any
    try:
        own = work()
    except (InputError, OSError) as error:
        own = error
    results: list[Any] = [None] * world_size()
    dist.all_gather_object(results, own)
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results


def on_first(work: Callable[[], _Result]) -> _Result:
    """The first process works, and all get its result or its error."""
    result: Any = on_each(lambda: work() if rank() == 0 else None)[0]
    return result


def shared_out(work: Callable[[int], _Result], count: int, doing: str | None = None) -> list[_Result]:
    """``work`` of each number below ``count``, in order. Just one process does each."""
    own = range(rank(), count, world_size())
    shares = on_each(lambda: [work(index) for index in (with_progress(own, doing) if doing and not rank() else own)])
    return [shares[index % len(shares)][index // len(shares)] for index in range(count)]
