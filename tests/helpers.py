"""Small models, scenes and files that several tests need."""

from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Batch

from pgdet.datasets import GeneratedRooms
from pgdet.inference import assembly
from pgdet.wiring import Overrides, configured

# The weights that came with 0.1.0, which find nearly all in a generated room. They also keep their format tested.
STARTER_WEIGHTS = Path(__file__).parent / "weights/format-1.safetensors"
SMALL = ["models/votenet_small.gin", "data/rooms.gin"]
# On the surface-biased model: the GCE backbone with foreground-biased sampling, rays and all three contexts.
MIX = ["PointNet2.multiplier = 3", "Level.context = @GroupContextualEncoding"]
MODELS = "votenet", "mlcvnet", "gce_votenet", "rbgnet", "surface_biased", "labeller", "gce_labeller"


def build(files=SMALL, params=(), classes=GeneratedRooms.classes):
    with configured(Overrides(files, params)):
        return assembly.build(classes, "evaluation")


def rooms(preprocessor, sizes):
    """Preprocessed generated rooms with these numbers of points."""
    scenes = []
    for index, size in enumerate(sizes):
        preprocessor.points = size
        scenes.append(preprocessor(GeneratedRooms("val")[index], np.random.default_rng(index)))
    return scenes


def small_pipeline(name, params=()):
    if "labeller" in name:
        return build([f"models/{name}.gin"], params, GeneratedRooms.point_classes)
    return build([f"models/{name}.gin", "experiments/small.gin", "data/rooms.gin"], params)


def training_scenes(pipeline, sizes):
    """For a detector they have these numbers of points, and RBGNet's have no instance labels, as in SUN RGB-D."""
    if not hasattr(pipeline, "preprocessor"):
        pipeline.blocks.points = sizes[0]
        return [pipeline.blocks(GeneratedRooms("val")[i], np.random.default_rng(i)) for i in range(len(sizes))]
    scenes = rooms(pipeline.preprocessor, sizes)
    for scene in scenes if pipeline.model.scene_context is None and pipeline.model.grouping is not None else ():
        del scene.instance
    return scenes


def batch_of(scenes):
    return Batch.from_data_list(scenes)


def flags(files=(), params=()):
    return [f"--gin_file={file}" for file in files] + [f"--gin_param={param}" for param in params]


def watch(module):
    """A list that gets each of the module's outputs."""
    outputs = []
    module.register_forward_hook(lambda module, args, out: outputs.append(out))
    return outputs


def randomize_norms(module):
    """Fresh norms are the identity, which would hide a mistake in them."""
    with torch.no_grad():
        for norm in module.modules():
            if isinstance(norm, torch.nn.BatchNorm1d):
                norm.weight.normal_()
                norm.bias.normal_()
                norm.running_mean.normal_()
                norm.running_var.uniform_(0.5, 2)
    return module


def ply_bytes(pos, color=None, form="binary_little_endian", kind="float"):
    order = ">" if "big" in form else "<"
    fields = [(axis, order + {"float": "f4", "double": "f8"}[kind]) for axis in "xyz"]
    lines = ["ply", f"format {form} 1.0", f"element vertex {len(pos)}", *(f"property {kind} {a}" for a in "xyz")]
    columns = list(np.asarray(pos).T)
    if color is not None:
        fields += [(name, "u1") for name in ("red", "green", "blue")]
        lines += [f"property uchar {name}" for name in ("red", "green", "blue")]
        columns += list(np.asarray(color).T)
    rows = np.rec.fromarrays(columns, dtype=fields)
    body = (
        "".join(" ".join(map(repr, row)) + "\n" for row in rows.tolist()).encode()
        if form == "ascii"
        else rows.tobytes()
    )
    return "\n".join([*lines, "end_header\n"]).encode() + body
