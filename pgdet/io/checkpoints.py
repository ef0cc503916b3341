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
from pgdet.io.files import reading

# Each rule is a pattern for a module's name, and pgdet's name for it. In that, `{0}` is the first number that
# the pattern caught, less the offset that follows.
_Rules = list[tuple[str, str, int]]

_VOTENET_TRUNK: _Rules = [
    (r"backbone_net\.sa(\d)\.mlp_module\.layer", "backbone.levels.{0}.abstraction.mlp.blocks.", 1),
    (r"backbone_net\.fp(\d)\.mlp\.layer", "backbone.propagation.{0}.mlp.blocks.", 1),
    (r"vgen\.conv3", "voting.mlp.output", 0),
    (r"vgen\.conv(\d)", "voting.mlp.blocks.{0}.linear", 1),
    (r"vgen\.bn(\d)", "voting.mlp.blocks.{0}.norm", 1),
]
_FAMILIES: dict[str, _Rules] = {
    "VoteNet": [
        *_VOTENET_TRUNK,
        (r"pnet\.vote_aggregation\.mlp_module\.layer", "clustering.layer.mlp.blocks.", 0),
        (r"pnet\.conv3", "head.mlp.output", 0),
        (r"pnet\.conv(\d)", "head.mlp.blocks.{0}.linear", 1),
        (r"pnet\.bn(\d)", "head.mlp.blocks.{0}.norm", 1),
    ],
    "Scan2Cap": [
        *_VOTENET_TRUNK,
        (r"proposal\.vote_aggregation\.mlp_module\.layer", "clustering.layer.mlp.blocks.", 0),
        (r"proposal\.proposal\.0", "head.mlp.blocks.0.linear", 0),
        (r"proposal\.proposal\.1", "head.mlp.blocks.0.norm", 0),
        (r"proposal\.proposal\.3", "head.mlp.blocks.1.linear", 0),
        (r"proposal\.proposal\.4", "head.mlp.blocks.1.norm", 0),
        (r"proposal\.proposal\.6", "head.mlp.output", 0),
    ],
    "mmdetection3d": [
        (r"backbone\.SA_modules\.(\d)\.mlps\.0\.layer", "backbone.levels.{0}.abstraction.mlp.blocks.", 0),
        (r"backbone\.FP_modules\.(\d)\.mlps\.layer", "backbone.propagation.{0}.mlp.blocks.", 0),
        (r"bbox_head\.vote_module\.vote_conv\.", "voting.mlp.blocks.", 0),
        (r"bbox_head\.vote_module\.conv_out", "voting.mlp.output", 0),
        (r"bbox_head\.vote_aggregation\.mlps\.0\.layer", "clustering.layer.mlp.blocks.", 0),
        (r"bbox_head\.conv_pred\.(?:shared_convs\.layer|(?=\d))", "head.mlp.blocks.", 0),
        (r"bbox_head\.conv_pred\.conv_out", "head.mlp.output", 0),
        (r"bbox_head\.conv_pred\.conv_cls", "head.scores", 0),
        (r"bbox_head\.conv_pred\.conv_reg", "head.geometry", 0),
    ],
}


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    family: str
    tensors: dict[str, Tensor]
    clockwise: bool | None  # whether its headings are, or None where the file cannot tell


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a ``torch.save`` file without running code from it, and recognise its family by its keys."""
    with reading(path, "a PyTorch checkpoint"):
        state = _state_dict(path)
        unknown = {family: [key for key in state if not pgdet_name(family, key)] for family in _FAMILIES}
        family = min(unknown, key=lambda name: len(unknown[name]))
        if unknown[family]:
            known = " or ".join(", ".join(_FAMILIES).rsplit(", ", 1))
            raise InputError(f"not a checkpoint of {known}: none of them has a tensor {unknown[family][0]!r}")
        # Convolutions of size 1 are linear layers.
        tensors = {
            pgdet_name(family, key): value.flatten(1) if value.dim() > 2 else value for key, value in state.items()
        }

        split_output = "head.scores.weight" in tensors  # mmdetection3d from 0.6 on; 1.0 changed its heading's sign.
        for kind in ("weight", "bias") if split_output else ():
            scores, geometry = tensors.pop(f"head.scores.{kind}"), tensors.pop(f"head.geometry.{kind}")
            tensors[f"head.mlp.output.{kind}"] = torch.cat([scores[:2], geometry, scores[2:]])
        for block in ("head.mlp.blocks.0", "head.mlp.blocks.1") if family == "Scan2Cap" else ():
            tensors[f"{block}.linear.bias"] = torch.zeros_like(tensors[f"{block}.norm.bias"])
        return Checkpoint(family, tensors, None if split_output else True)


def pgdet_name(family: str, key: str) -> str:
    """pgdet's name for a family's tensor, or nothing if the family has no such tensor."""
    for pattern, name, offset in _FAMILIES[family]:
        if match := re.match(pattern, key):
            rest = re.sub(r"(\.bn)+\.", ".norm.", key[match.end() :].replace(".conv.", ".linear."))
            return name.format(*(int(number) - offset for number in match.groups())) + rest
    return ""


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
    for wrapper in "model_state_dict", "state_dict":
        if isinstance(content, dict) and wrapper in content:
            content = content[wrapper]
    if not (isinstance(content, dict) and content and all(isinstance(value, Tensor) for value in content.values())):
        raise InputError("the file holds no model's state dict")
    return {str(key).removeprefix("module."): value for key, value in content.items()}
