"""A folder with the JSON of ``pgdet detect`` for each scene of a data set."""

import collections
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pgdet.boxes import Found
from pgdet.datasets import Scenes
from pgdet.distributed import on_each
from pgdet.errors import InputError
from pgdet.inference.detection import DetectionPipeline
from pgdet.inference.evaluation import box_tally, class_map, score_scenes
from pgdet.inference.predictor import records_of
from pgdet.io.clouds import READERS
from pgdet.io.files import read_json, reading, write_json
from pgdet.io.stored_boxes import class_name, upright_boxes
from pgdet.metrics import AveragePrecision, Scores

_SUFFIX = re.compile(rf"(?i)({'|'.join(map(re.escape, READERS))})(?=$|, tile)")
_EXPORT_ENDINGS = "", "_vert", "_pc"

_log = logging.getLogger(__name__)


def save_predictions(folder: Path, scenes: Scenes, class_names: tuple[str, ...], index: int, found: Found) -> None:
    records = records_of(found, class_names, torch.from_numpy(scenes.to_scan(index)))
    write_json(folder / f"{_stem(scenes, index)}.json", {"scan": scenes.names[index], "detections": records})


def score_predictions(folder: Path, scenes: Scenes) -> Scores:
    classes = DetectionPipeline.classes_of(scenes)
    ignored, matched = collections.Counter[str](), list[int]()

    def tally(index: int) -> AveragePrecision:
        stems = _stem(scenes, index), Path(_stem(scenes, index)).name
        paths = [folder / f"{stem}{ending}.json" for stem in stems for ending in _EXPORT_ENDINGS]
        if (path := next(filter(Path.exists, paths), None)) is None:
            raise InputError(f"{paths[0]}: no such file. A scene with no detections needs one too")
        with reading(path, "the JSON of `pgdet detect`"):
            records = read_json(path, "JSON")["detections"]
            boxes, scores = _boxes_and_scores(records, scenes.to_scan(index))
            if not all(isinstance(record["label"], str) for record in records):
                raise InputError("each label must be the name of a class")
            names = [class_name(record["label"]) for record in records]
        labels = class_map(names, classes.names, scenes.aliases)
        ignored.update(name for name, label in zip(names, labels.tolist(), strict=True) if label < 0)
        matched.append(int((labels >= 0).sum()))
        return box_tally(scenes[index], len(classes), boxes, scores, labels)

    result = score_scenes(scenes, tally, "scoring")
    if ignored := sum(on_each(lambda: ignored), collections.Counter()):
        listed = ", ".join(f"{name} ({count})" for name, count in ignored.most_common())
        if not any(on_each(lambda: sum(matched))):
            raise InputError(f"{folder}: none of its labels is a class of the data: {listed}")
        _log.warning("left out detections of classes that the data lacks: %s", listed)
    return result


def _stem(scenes: Scenes, index: int) -> str:
    return _SUFFIX.sub("", scenes.names[index])


def _boxes_and_scores(records: list[dict[str, Any]], to_scan: np.ndarray) -> tuple[Tensor, Tensor]:
    centers, sizes, scores, rotations = (
        np.array([{"rotation": np.eye(3), **record}[key] for record in records], float).reshape(len(records), *shape)
        for key, shape in (("center", [3]), ("size", [3]), ("score", []), ("rotation", [3, 3]))
    )
    if not all(np.isfinite(each).all() for each in (centers, sizes, scores, rotations)) or (sizes < 0).any():
        raise InputError("a detection has NaN, infinity or a negative size")
    return torch.from_numpy(upright_boxes(centers, sizes, rotations, to_scan)[0]), torch.from_numpy(scores)
