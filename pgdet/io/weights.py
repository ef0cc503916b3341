"""The weights file: safetensors, with a JSON description under the metadata key ``pgdet``."""

import dataclasses
import json
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from pgdet.errors import InputError
from pgdet.io.files import reading, write_whole
from pgdet.models import ObjectClasses

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Weights:
    """All that it takes to rebuild a trained model."""

    bindings: dict[str, str]  # gin keys and values for the model, its preprocessing and its post-processing
    classes: ObjectClasses
    tensors: dict[str, Tensor]
    origin: str  # one line on where the tensors come from


def write_weights(path: str | Path, weights: Weights) -> None:
    description = {
        "format_version": FORMAT_VERSION,
        "bindings": weights.bindings,
        "class_names": weights.classes.names,
        "mean_sizes": weights.classes.mean_sizes,
        "origin": weights.origin,
    }
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in weights.tensors.items()}
    write_whole(Path(path), safetensors.torch.save(tensors, {"pgdet": json.dumps(description)}))


def read_weights(path: str | Path) -> Weights:
    path = Path(path)
    with reading(path, "a pgdet weights file"):
        if path.suffix.lower() in (".pth", ".pt", ".tar", ".ckpt"):
            raise InputError("not a pgdet weights file. `pgdet import` converts other programs' checkpoints")
        with safetensors.safe_open(path, "pt") as file:
            if "pgdet" not in (file.metadata() or {}):
                raise InputError("a safetensors file, but not one of pgdet's: it does not describe its model")
            description = json.loads(file.metadata()["pgdet"])
            if description["format_version"] > FORMAT_VERSION:
                raise InputError(f"written in format {description['format_version']}, which needs a newer pgdet")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        sizes = description["mean_sizes"]
        classes = ObjectClasses(tuple(description["class_names"]), sizes and tuple(map(tuple, sizes)))
        return Weights(dict(description["bindings"]), classes, tensors, description["origin"])
