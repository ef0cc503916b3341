"""From another program's checkpoint to pgdet weights."""

from pathlib import Path

import torch

from pgdet.errors import InputError, require_choice
from pgdet.inference.pipeline import Pipeline
from pgdet.io import Weights
from pgdet.io.benchmark_classes import SCAN2CAP_NAMES, SCANNET, SUNRGBD
from pgdet.io.checkpoints import Checkpoint, mirror_headings, read_checkpoint
from pgdet.io.files import read_array, reading
from pgdet.models import ObjectClasses
from pgdet.wiring import Overrides, configured

_FIRST_LAYER, _OUTPUT_LAYER = "backbone.levels.0.abstraction.mlp.blocks.0.linear", "head.mlp.output"
# A benchmark's gin file, classes and heading bins, by the width of the head's output.
_BENCHMARKS = {97: ("data/scannet.gin", SCANNET, 1), 79: ("data/sunrgbd.gin", SUNRGBD, 12)}


def import_checkpoint(
    path: str | Path,
    mean_sizes: str | Path | None = None,
    heading: str | None = None,
    overrides: Overrides | None = None,
) -> Weights:
    """Convert a checkpoint of VoteNet, mmdetection3d or Scan2Cap, trained on ScanNet or SUN RGB-D.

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
        outputs, features = (
            len(tensors[f"{_OUTPUT_LAYER}.bias"]),
            tensors[f"{_FIRST_LAYER}.weight"].size(1) - 3,
        )
        if outputs not in _BENCHMARKS:
            raise InputError(f"its head has {outputs} outputs, which fits neither ScanNet (97) nor SUN RGB-D (79)")
        data_file, classes, bins = _BENCHMARKS[outputs]
        if _is_clockwise(checkpoint, heading, bins):
            for name in f"{_OUTPUT_LAYER}.weight", f"{_OUTPUT_LAYER}.bias":
                tensors[name] = mirror_headings(tensors[name], bins)
        params = _feature_bindings(checkpoint.family, features)
        if checkpoint.family == "Scan2Cap" and mean_sizes is None:
            raise InputError("Scan2Cap's checkpoints need --mean-sizes, its scannet_reference_means.npz")

    if mean_sizes is not None:
        sizes = read_array(Path(mean_sizes), "arr_0", "mean_sizes")
        with reading(Path(mean_sizes), "a table of mean sizes"):
            names = SCAN2CAP_NAMES if checkpoint.family == "Scan2Cap" else classes.names
            classes = ObjectClasses(names, tuple(map(tuple, sizes.tolist())))

    model_file = "models/votenet_mmdet3d.gin" if checkpoint.family == "mmdetection3d" else "models/votenet.gin"
    with configured(Overrides([model_file, data_file, *overrides.files], [*params, *overrides.params])):
        with torch.random.fork_rng(devices=[]):
            pipeline, bindings = Pipeline.build_storable(classes)
        pipeline.load_tensors(tensors)
    return Weights(bindings, classes, pipeline.detector.state_dict(), f"{checkpoint.family} checkpoint {path.name}")


def _is_clockwise(checkpoint: Checkpoint, heading: str | None, bins: int) -> bool:
    if heading is not None:
        require_choice("--heading", heading, ("cw", "ccw"))
        return heading == "cw"
    if checkpoint.clockwise is None and bins > 1:
        raise InputError(
            "mmdetection3d's headings are clockwise before its version 1.0 and counter-clockwise since, "
            "and the file does not show which. Pass --heading cw or --heading ccw"
        )
    return bool(checkpoint.clockwise)


def _feature_bindings(family: str, features: int) -> list[str]:
    # mmdetection3d's published VoteNets use no colour, so how another one scaled it cannot be known.
    if features not in ((0, 1) if family == "mmdetection3d" else (0, 1, 3, 4)):
        raise InputError(f"it takes {features} features for each point, and pgdet cannot tell how they were prepared")
    return [f"Preprocessor.color = {features >= 3}", f"Preprocessor.height = {features % 3 == 1}"]
