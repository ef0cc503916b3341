"""The tensors of other programs' checkpoints, under pgdet's names."""

import dataclasses
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pgdet.errors import InputError
from pgdet.io.checkpoint_names import FAMILIES, NOT_WEIGHTS, pgdet_name
from pgdet.io.files import reading

_JOINS_ANCHORS = re.compile(r"grouping\.layer\.\w+\.(along|across)\.blocks\.0\.linear\.weight")


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    family: str
    tensors: dict[str, Tensor]
    clockwise: bool | None  # whether its headings are, or None where the file cannot tell


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a ``torch.save`` file without running code from it, and recognise its family by its keys."""
    with reading(path, "a PyTorch checkpoint"):
        state = {key: value for key, value in _state_dict(path).items() if not NOT_WEIGHTS.fullmatch(key)}
        unknown = {family: [key for key in state if not pgdet_name(family, key)] for family in FAMILIES}
        family = min(unknown, key=lambda name: len(unknown[name]))
        if unknown[family]:
            known = " or ".join(", ".join(FAMILIES).rsplit(", ", 1))
            raise InputError(f"not a checkpoint of {known}: none of them has a tensor {unknown[family][0]!r}")
        # Convolutions of size 1 are linear layers.
        tensors = {
            pgdet_name(family, key): value.flatten(1) if value.dim() > 2 else value for key, value in state.items()
        }

        split_output = "head.scores.weight" in tensors
        for kind in ("weight", "bias") if split_output else ():
            scores, geometry = tensors.pop(f"head.scores.{kind}"), tensors.pop(f"head.geometry.{kind}")
            tensors[f"head.mlp.output.{kind}"] = torch.cat([scores[:2], geometry, scores[2:]])
        for block in ("head.mlp.blocks.0", "head.mlp.blocks.1") if family == "Scan2Cap" else ():
            tensors[f"{block}.linear.bias"] = torch.zeros_like(tensors[f"{block}.norm.bias"])
        for name in filter(_JOINS_ANCHORS.fullmatch, tensors):  # RBGNet interleaves them; pgdet lays them end to end.
            tensors[name] = tensors[name].unflatten(1, (32, -1)).transpose(1, 2).flatten(1)
        # mmdetection3d split its output in 0.6, and changed its heading's sign in 1.0.
        return Checkpoint(family, tensors, None if split_output and family == "mmdetection3d" else True)


def mirror_headings(outputs: Tensor, bins: int) -> Tensor:
    """Turn the rows of a head's outputs from clockwise headings to yaws, or back."""
    first = 2 + 3  # after objectness and centre
    mirrored = first + -torch.arange(bins) % bins
    return torch.cat([outputs[:first], outputs[mirrored], -outputs[mirrored + bins], outputs[first + 2 * bins :]])


class _Ignored:
    """Stands in for the logs, settings and arrays that trainers pickle beside their tensors."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def _state_dict(path: Path) -> dict[str, Tensor]:
    foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
    stand_ins: list[Any] = [(type("Ignored", (_Ignored,), {}), name) for name in foreign]
    try:
        with torch.serialization.safe_globals(stand_ins), path.open("rb") as file:
            content = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError("not a PyTorch checkpoint, or one that cannot be opened without running its code") from error
    for wrapper in "model_state_dict", "state_dict", "model_state":
        if isinstance(content, dict) and wrapper in content:
            content = content[wrapper]
    if not (isinstance(content, dict) and content and all(isinstance(value, Tensor) for value in content.values())):
        raise InputError("the file holds no model's state dict")
    return {str(key).removeprefix("module."): value for key, value in content.items()}
