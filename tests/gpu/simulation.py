"""A stand-in for CUDA, for machines without it. Its tensors say that they are on a GPU, and compute on the CPU.

It refuses what CUDA refuses, such as mixing devices. It follows CUDA's autocast rules, and warns as torch does where
the host would wait for the device. It has no backward pass, and says nothing of CUDA's own kernels.
"""

import contextlib
import ctypes
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map
from torch_geometric import EdgeIndex, Index

from pgdet.ops.kernels import ball, fps, knn

aten = torch.ops.aten
CUDA = torch.device("cuda", 0)
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_WAITING = {
    *(aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.equal, aten.nonzero, aten.masked_select),
    *(aten.unique_consecutive, aten._unique2, aten.bincount),
}


class OnGpu(torch.Tensor):
    @staticmethod
    def __new__(cls, values):
        self = cls._make_wrapper_subclass(
            cls, values.shape, values.stride(), values.storage_offset(), dtype=values.dtype, device=CUDA
        )
        self.host = values
        return self

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return _run(func, args, kwargs or {})

    def __repr__(self):
        return f"OnGpu({self.host})"


def _wait():
    if _Dispatch.warns:
        warnings.warn("called a synchronizing CUDA operation", stacklevel=1)


def _run(func, args, kwargs):
    name, tensors = func.overloadpacket, [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
    there = [each for each in tensors if isinstance(each, OnGpu)]
    stays = kwargs["device"].type == "cuda" if kwargs.get("device") else bool(there)
    if not there and not stays:
        return func(*args, **kwargs)

    if name in (aten._to_copy, aten.copy_):
        stays = isinstance(args[0], OnGpu) if name is aten.copy_ else stays
        if stays != isinstance(tensors[-1], OnGpu) and not (kwargs.get("non_blocking") or any(args[2:])):
            _wait()
    elif name in _INDEXING:
        if not isinstance(args[0], OnGpu):
            raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor")
        if any(index is not None and (index.dtype == torch.bool or index.is_cpu) for index in args[1]):
            _wait()
    elif any(not isinstance(each, OnGpu) and each.dim() for each in tensors):
        raise RuntimeError(f"{func}: expected all tensors to be on the same device")
    elif name in _WAITING or (func is aten.repeat_interleave.Tensor and kwargs.get("output_size") is None):
        _wait()

    wrappers = {id(each.host): each for each in there}
    args, kwargs = tree_map(lambda each: each.host if isinstance(each, OnGpu) else each, (args, kwargs))
    result = func(*args, **kwargs | ({"device": torch.device("cpu")} if kwargs.get("device") else {}))
    if not stays:
        return result
    return tree_map(
        lambda each: (wrappers[id(each)] if id(each) in wrappers else OnGpu(each)) if torch.is_tensor(each) else each,
        result,
    )


class _Dispatch(TorchDispatchMode):
    warns = False

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if any(kind in (EdgeIndex, Index) for kind in types):
            return NotImplemented
        return _run(func, args, kwargs or {})


def _is_any_gpu(argument):
    return isinstance(argument, str | torch.device) and str(argument) == "cuda"


class _Functions(TorchFunctionMode):
    """What torch does without its dispatcher."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, there = kwargs or {}, bool(args) and isinstance(args[0], OnGpu)
        if func in (torch.Tensor.cuda, torch.Tensor.to):  # The borrowed guard cannot tell the current device.
            args, kwargs = tree_map(lambda each: CUDA if _is_any_gpu(each) else each, (args, kwargs))
            return func(*args, **kwargs) if func is torch.Tensor.to else args[0].to(CUDA)
        if func is torch.Tensor.tolist and there:
            return args[0].cpu().tolist()
        if func is torch.Tensor.new_tensor and there:
            return torch.tensor(args[1], **{"dtype": args[0].dtype} | kwargs).to(CUDA)
        if func in (torch.tensor, torch.as_tensor) and kwargs.get("device"):
            return func(*args, **kwargs | {"device": None}).to(kwargs["device"])
        return func(*args, **kwargs)


def _launch_on_cpu(kernel, programs, *arguments, **options):
    """Triton's interpreter would take hours at real sizes, so the CPU's kernels answer."""
    with _disable_current_modes():
        xyz, _, ptr, *rest = (each.host.numpy() if isinstance(each, OnGpu) else each for each in arguments)
    if kernel.__name__ == "farthest_points":
        return fps.sample(xyz.T.copy(), ptr, rest[0], rest[2])
    queries, _, batch, limit, found, counts, *reach = rest
    clouds = xyz.T.copy(), ptr, queries.T.copy(), batch.searchsorted(np.arange(len(ptr)))
    if reach:
        ball.search(*clouds, np.float32(reach[0]), wide := np.empty((len(found), limit + 16), np.int32), counts, 1)
        return np.copyto(found, wide[:, :limit])
    counts[:] = np.diff(ptr)[batch].clip(max=limit)
    return knn.search(*clouds, found, 1)


@contextlib.contextmanager
def simulated_gpu():
    # A torch without CUDA has no device guard for it, and no call to give it one. The CPU's idle one serves.
    library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib/libc10.so"))
    guards = (ctypes.c_void_p * 2).in_dll(library, "_ZN3c104impl26device_guard_impl_registryE")
    guards[1] = guards[0]
    with pytest.MonkeyPatch.context() as patch, torch.autograd.set_multithreading_enabled(False):
        patch.setattr(torch.__future__, "_overwrite_module_params_on_conversion", True)
        patch.setattr(torch.cuda, "_lazy_init", lambda: None)
        patch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: True)
        patch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
        patch.setattr(torch.cuda, "set_sync_debug_mode", lambda mode: setattr(_Dispatch, "warns", mode == "warn"))
        patch.setattr("pgdet.ops.triton_backend._launch", _launch_on_cpu)
        patch.setattr("pgdet.ops.backends.works_on", lambda name, device: name == "triton")
        with _Functions(), _Dispatch():
            yield
