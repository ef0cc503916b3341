"""From another program's checkpoint to pgdet weights."""

from pathlib import Path

import torch

from pgdet.errors import InputError, require_choice
from pgdet.inference.assembly import build_storable
from pgdet.io import Weights
from pgdet.io.benchmark_classes import SCAN2CAP_NAMES, SCANNET, SUNRGBD
from pgdet.io.checkpoints import Checkpoint, mirror_headings, read_checkpoint
from pgdet.io.files import read_array, reading
from pgdet.models import ObjectClasses
from pgdet.wiring import Overrides, configured

_FIRST_LEVEL, _OUTPUT_LAYER = "backbone.levels.0", "head.mlp.output"
_BENCHMARKS = {"scannet": (SCANNET, 1), "sunrgbd": (SUNRGBD, 12)}  # classes and heading bins
_EXPERIMENTS = {
    "VoteNet": "votenet",
    "Scan2Cap": "votenet",
    "mmdetection3d": "votenet_mmdet3d",
    "MLCVNet": "mlcvnet",
    "PointDetectron": "gce_votenet",
    "RBGNet": "rbgnet",
}


def import_checkpoint(
    path: str | Path,
    mean_sizes: str | Path | None = None,
    heading: str | None = None,
    overrides: Overrides | None = None,
) -> Weights:
    """Convert a checkpoint of a family that pgdet knows, trained on ScanNet or SUN RGB-D.

    Args:
        path: The checkpoint. No code in it is run.
        mean_sizes: A NumPy file with the size templates that it was trained with. Scan2Cap's need one.
        heading: ``"cw"`` or ``"ccw"``, for mmdetection3d on SUN RGB-D, whose files do not say.
        overrides: Where its training differed from the family's published setting, as in a radius.
    """
    path, overrides = Path(path), overrides or Overrides()
    checkpoint = read_checkpoint(path)
    tensors = dict(checkpoint.tensors)
    with reading(path, f"a whole {checkpoint.family} checkpoint"):
        benchmark = _benchmark(checkpoint)
        classes, bins = _BENCHMARKS[benchmark]
        if _is_clockwise(checkpoint, heading, bins):
            for name in f"{_OUTPUT_LAYER}.weight", f"{_OUTPUT_LAYER}.bias":
                tensors[name] = mirror_headings(tensors[name], bins)
        params = _bindings_from_shapes(checkpoint)
        if checkpoint.family == "RBGNet" and mean_sizes is not None:
            raise InputError("RBGNet predicts sizes directly, and takes no --mean-sizes")
        if checkpoint.family == "Scan2Cap" and mean_sizes is None:
            raise InputError("Scan2Cap's checkpoints need --mean-sizes, its scannet_reference_means.npz")

    if mean_sizes is not None:
        sizes = read_array(Path(mean_sizes), "arr_0", "mean_sizes")
        with reading(Path(mean_sizes), "a table of mean sizes"):
            names = SCAN2CAP_NAMES if checkpoint.family == "Scan2Cap" else classes.names
            classes = ObjectClasses(names, tuple(map(tuple, sizes.tolist())))

    experiment = f"experiments/{_EXPERIMENTS[checkpoint.family]}_{benchmark}.gin"
    with configured(Overrides([experiment, *overrides.files], [*params, *overrides.params])):
        with torch.random.fork_rng(devices=[]):
            pipeline, bindings = build_storable(classes)
        pipeline.load_tensors(tensors)
    return Weights(bindings, classes, pipeline.model.state_dict(), f"{checkpoint.family} checkpoint {path.name}")


def _benchmark(checkpoint: Checkpoint) -> str:
    outputs = len(checkpoint.tensors[f"{_OUTPUT_LAYER}.bias"])
    for name, (classes, bins) in _BENCHMARKS.items():
        sizes = 3 if checkpoint.family == "RBGNet" else 4 * len(classes)
        if outputs == 5 + 2 * bins + sizes + len(classes):
            return name
    raise InputError(f"its head has {outputs} outputs, which fits neither ScanNet nor SUN RGB-D")


def _is_clockwise(checkpoint: Checkpoint, heading: str | None, bins: int) -> bool:
    if heading is not None:
        require_choice("--heading", heading, ("cw", "ccw"))
        if checkpoint.clockwise and heading == "ccw":
            raise InputError(f"--heading ccw cannot be: this {checkpoint.family} checkpoint's headings are clockwise")
        return heading == "cw"
    if checkpoint.clockwise is None and bins > 1:
        raise InputError(
            "mmdetection3d's headings are clockwise before its version 1.0 and counter-clockwise since, "
            "and the file does not show which. Pass --heading cw or --heading ccw"
        )
    return bool(checkpoint.clockwise)


def _bindings_from_shapes(checkpoint: Checkpoint) -> list[str]:
    shapes = {name: tensor.shape for name, tensor in checkpoint.tensors.items()}
    features = shapes[f"{_FIRST_LEVEL}.abstraction.mlp.blocks.0.linear.weight"][1] - 3
    # Only the column orders and scalings of the published code are known.
    if features not in {"mmdetection3d": (0, 1), "RBGNet": (3,)}.get(checkpoint.family, (0, 1, 3, 4)):
        raise InputError(f"it takes {features} features for each point, and pgdet cannot tell how they were prepared")
    settings: dict[str, object] = {"Preprocessor.color": features >= 3, "Preprocessor.height": features % 3 == 1}
    if checkpoint.family == "PointDetectron":
        width = shapes[f"{_FIRST_LEVEL}.abstraction.mlp.blocks.2.linear.weight"][0]
        codewords, group_width = shapes[f"{_FIRST_LEVEL}.context.codewords"]
        settings["GroupContextualEncoding.codewords"] = codewords
        settings["GroupContextualEncoding.groups"] = width // group_width
        settings["PointNet2.multiplier"] = width // 128
        settings["PointNet2.seeds"] = "'FP2'" if "backbone.propagation.1.mlp.blocks.0.norm.bias" in shapes else "'FP1'"
    if checkpoint.family == "RBGNet":
        settings["RayGrouper.rays"] = shapes["grouping.layer.coarse.across.blocks.0.linear.weight"][1] // 32
    return [f"{key} = {value}" for key, value in settings.items()]
