"""Where and how a model runs. None of it is stored with the weights."""

import contextlib
import dataclasses
from collections.abc import Iterator

import torch

from pgdet import nn, ops
from pgdet.errors import InputError, require_choice
from pgdet.ops.backends import named_backend
from pgdet.wiring import part

KEY_PREFIX = "pgdet.Runtime."

_DENSE_LAYERS = nn.SetAbstraction, nn.SharedMLP, nn.CGNL, nn.GroupContextualEncoding, nn.GlobalSceneContext
_GRAPHS_PER_FUNCTION = 128  # torch counts each layer's widths, in each mode, as a recompilation of the same code.


@part()
@dataclasses.dataclass
class Runtime:
    """Settings for speed.

    Args:
        backend: ``"numba"``, ``"triton"`` or ``"torch_cluster"``. By default it follows from the device.
        precompute: Whether the CPU finds the first levels' centres and balls ahead of the model. By default it does
            for a model on another device.
        precision: That of the layers at inference: ``"float32"`` or ``"bfloat16"``. Training has ``Recipe.precision``.
        compile: Whether the dense layers go through ``torch.compile``.
    """

    backend: str | None = None
    precompute: bool | None = None
    precision: str = "float32"
    compile: bool = False

    def __post_init__(self) -> None:
        if self.backend is not None:
            named_backend(str(self.backend))
        require_choice("Runtime.precompute", self.precompute, (None, True, False))
        require_choice("Runtime.precision", self.precision, ("float32", "bfloat16"))
        require_choice("Runtime.compile", self.compile, (True, False))

    def prepare(self, module: torch.nn.Module) -> None:
        if self.compile and isinstance(module, _DENSE_LAYERS):
            module.compile(dynamic=True)
        else:
            for child in module.children():
                self.prepare(child)

    def precomputes(self, device: torch.device) -> bool:
        return device.type != "cpu" if self.precompute is None else self.precompute

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        with contextlib.ExitStack() as settings:
            settings.enter_context(ops.use_backend(self.backend))
            if self.compile:
                settings.enter_context(torch._dynamo.config.patch(recompile_limit=_GRAPHS_PER_FUNCTION))
            yield

    @contextlib.contextmanager
    def inferring(self, device: torch.device) -> Iterator[None]:
        halved = self.precision == "bfloat16"
        precision = torch.autocast(device.type, torch.bfloat16) if halved else contextlib.nullcontext()
        with self.active(), torch.no_grad(), precision:
            yield


def usable_device(name: str | torch.device) -> torch.device:
    """``"auto"`` is a GPU where CUDA has one, and else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from error
