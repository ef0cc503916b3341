"""``pgdet view``"""

import argparse
import dataclasses
import logging
from pathlib import PurePosixPath

from pgdet.cli.arguments import data_hints
from pgdet.datasets import Scenes, open_dataset
from pgdet.errors import InputError
from pgdet.inference import Predictor, load
from pgdet.inference.assembly import restore
from pgdet.inference.pipeline import DETECTION
from pgdet.inference.scene_pictures import scene_picture
from pgdet.io import read_weights
from pgdet.view import Picture
from pgdet.wiring import Overrides, configured

_WEAKEST = 0.05  # The page's slider reaches down to this.

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    if (args.scan is None) == (args.data is None):
        raise InputError("name a scan, or a data set with --data")
    if args.scan and (args.scene or args.point_labels or args.labels or args.heading or args.split != "all"):
        raise InputError("--scene, --split, --point-labels, --labels and --heading are for a data set")
    picture = _of_scan(args) if args.scan else _of_scene(args)
    if args.layers and not picture.layers:
        raise InputError("--layers shows what a detector went by, so it needs a detector's --weights")
    dataclasses.replace(picture, min_score=args.min_score).save(args.out)
    _log.info("wrote %s", args.out)


def _of_scan(args: argparse.Namespace) -> Picture:
    if args.out.resolve() == args.scan.resolve():
        raise InputError(f"the picture would overwrite the scan {args.scan}")
    predictor = load(args.weights, args.device, args.gin_file, args.gin_param)
    if isinstance(predictor, Predictor):
        result = predictor(args.scan, min(args.min_score, _WEAKEST), args.up, args.unit, args.seed, args.layers)
    else:
        result = predictor(args.scan, args.up, args.unit, args.seed)
    _log.info("%s: %s", args.scan, result.frame)
    return result.picture


def _of_scene(args: argparse.Namespace) -> Picture:
    weights = read_weights(args.weights) if args.weights else None
    with configured(Overrides(args.gin_file, args.gin_param), weights.bindings if weights else None):
        pipeline = restore(weights, DETECTION) if weights else None
        scenes = open_dataset(args.data, args.split, **data_hints(args))
    if pipeline:
        pipeline.move_to(args.device)
    return scene_picture(scenes, _index(scenes, args.scene or "0"), pipeline, args.point_labels, args.layers, args.seed)


def _index(scenes: Scenes, scene: str) -> int:
    for names in scenes.names, [PurePosixPath(name).stem for name in scenes.names]:
        if scene in names:
            return names.index(scene)
    if scene.isdecimal() and int(scene) < len(scenes):
        return int(scene)
    raise InputError(f"--scene must be a name such as {scenes.names[0]}, or below {len(scenes)} ({scenes.description})")
