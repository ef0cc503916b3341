"""A data set's scene with its labels, and with what a model makes of it."""

import dataclasses

import numpy as np
import torch

from pgdet import ops
from pgdet.boxes import Found
from pgdet.datasets import Scenes
from pgdet.datasets.generated import GeneratedScenes
from pgdet.errors import InputError
from pgdet.inference.detection import DetectionPipeline
from pgdet.inference.evaluation import class_map
from pgdet.inference.evidence import Evidence
from pgdet.inference.labelling import LabellingPipeline
from pgdet.inference.pipeline import Pipeline
from pgdet.view import Picture, TrueBoxes


def scene_picture(
    scenes: Scenes, index: int, pipeline: Pipeline | None, point_labels: bool, layers: bool, seed: int
) -> Picture:
    scene, rng = scenes[index], np.random.default_rng([seed, index])
    color = None if isinstance(scenes, GeneratedScenes) else scene.get("color")  # Theirs are random.
    picture = Picture(scene.name, scene.pos, color, to_scan=torch.from_numpy(scenes.to_scan(index)))
    if isinstance(pipeline, LabellingPipeline):
        pos, labels = pipeline.label_some(scene.pos, rng)
        labels = labels[ops.knn(pos, scene.pos, 1)[0]]
        return dataclasses.replace(picture, class_names=pipeline.model.classes.names, point_labels=labels)
    if point_labels or scenes.classes is None:
        if "point_labels" not in scene or scenes.point_classes is None or pipeline is not None:
            raise InputError(
                f"point labels are shown without a detector, and of data that has them ({scenes.description})"
            )
        return dataclasses.replace(picture, class_names=scenes.point_classes.names, point_labels=scene.point_labels)

    picture = dataclasses.replace(picture, class_names=scenes.classes.names, truth=TrueBoxes(scene.boxes, scene.labels))
    if not isinstance(pipeline, DetectionPipeline):
        return picture
    evidence, own_names = Evidence(), pipeline.model.classes.names
    boxes, scores, labels = pipeline.detect(scene, rng, evidence.add if layers else None)
    names = list(dict.fromkeys([*picture.class_names, *(scenes.aliases.get(name, name) for name in own_names)]))
    found = Found(boxes, scores, class_map(own_names, names, scenes.aliases)[labels])
    picture = dataclasses.replace(picture, class_names=names, found=found)
    return evidence.added_to(picture) if layers else picture
