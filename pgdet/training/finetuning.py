"""Starting from other weights, which may be of another model or for other classes."""

import logging
from collections.abc import Mapping
from pathlib import Path

import torch

from pgdet.errors import InputError
from pgdet.inference.assembly import restore
from pgdet.inference.pipeline import EVALUATION
from pgdet.io import read_weights
from pgdet.wiring import Overrides, configured

_log = logging.getLogger(__name__)


@torch.no_grad()
def start_from(model: torch.nn.Module, path: Path, aliases: Mapping[str, str]) -> list[str]:
    """Copy each layer that has the same name and shape, and each output that has the same meaning.

    Returns words on each layer that starts afresh, wholly or in part.
    """
    weights = read_weights(path)
    with configured(Overrides(), weights.bindings):
        source = restore(weights, EVALUATION).model
    theirs, outputs, their_outputs = dict(source.named_modules()), _outputs(model, {}), _outputs(source, aliases)
    afresh, kept = [], 0
    for name, layer in model.named_modules():
        own, other = _tensors(layer), _tensors(theirs.get(name))
        if not own or layer is model:
            continue
        first = int(layer in outputs)  # An output layer may have other rows.
        if {key: each.shape[first:] for key, each in own.items()} != {k: v.shape[first:] for k, v in other.items()}:
            afresh.append(name)
        elif layer in outputs:
            places = {meaning: row for row, meaning in enumerate(their_outputs.get(theirs[name], []))}
            rows = [row for row, meaning in enumerate(outputs[layer]) if meaning in places]
            for key, tensor in own.items():
                tensor[rows] = other[key][[places[outputs[layer][row]] for row in rows]]
            if new := dict.fromkeys(meaning[0] for meaning in outputs[layer] if meaning not in places):
                afresh.append(f"{name} (for {', '.join(new)})")
        else:
            kept += 1
            for key, tensor in own.items():
                tensor.copy_(other[key])
    if not kept:
        raise InputError(f"{path}: none of its layers fits this model. Leave out the model's gin file to use its own")
    _log.info("starting from %s; afresh: %s", path, "; ".join(afresh) or "no layer")
    return afresh


def _tensors(layer: torch.nn.Module | None) -> dict[str, torch.Tensor]:
    return {key: tensor for key, tensor in (layer.state_dict() if layer is not None else {}).items() if "." not in key}


def _outputs(model: torch.nn.Module, aliases: Mapping[str, str]) -> dict[torch.nn.Module, list[tuple[str, str]]]:
    """The output layers of the stages that say what each of their rows is about, and what it gives of that."""
    stages = [stage.output_rows() for stage in model.modules() if hasattr(stage, "output_rows")]  # type: ignore[operator]
    return {layer: [(aliases.get(about, about), what) for about, what in rows] for layer, rows in stages}
