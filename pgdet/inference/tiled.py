"""Detecting in a storey of any size, tile by tile."""

import functools

import numpy as np
import torch
from numpy.random import Generator

from pgdet.boxes import Found, nms, turn
from pgdet.inference.detection import DetectionPipeline
from pgdet.inference.evidence import Evidence
from pgdet.survey import Room, Tile, Tiling, even_out
from pgdet.transforms.base import take_points

_SLACK = 0.3  # metres. Two tiles may each put an object on the other's side of their border.


def detect_in_tiles(
    pipeline: DetectionPipeline, tiling: Tiling, room: Room, min_score: float, rng: Generator, evidence: Evidence | None
) -> Found:
    """Best first, in the frame of the room's scene."""
    tiles = tiling(room)
    parts = [_detect(pipeline, room, tile, min_score, rng, evidence) for tile in tiles]
    if len(tiles) == 1:
        return parts[0]

    boxes, scores, labels = map(torch.cat, zip(*parts, strict=True))
    home = np.arange(len(tiles)).repeat([len(part.boxes) for part in parts])
    rules, kept = pipeline.postprocessor, torch.zeros(len(boxes), dtype=torch.bool)
    for number, tile in enumerate(tiles):  # Suppression is quadratic, so each box meets only its neighbours.
        near = torch.from_numpy(np.flatnonzero(tile.owns(boxes.numpy(), _SLACK + tiling.margin)))
        groups = labels[near] if rules.within_class or rules.every_class else None
        survivors = near[nms(boxes[near], scores[near], rules.max_overlap, groups, measure=rules.measure)].numpy()
        kept[survivors[home[survivors] == number]] = True
    order = scores.argsort(descending=True, stable=True)
    order = order[kept[order]]
    return Found(boxes[order], scores[order], labels[order])


def _detect(
    pipeline: DetectionPipeline, room: Room, tile: Tile, min_score: float, rng: Generator, evidence: Evidence | None
) -> Found:
    scene = even_out(take_points(room.scene, tile.rows), pipeline.preprocessor.points, rng)
    yaw = 0.0 if pipeline.model.head.predicts_yaw else tile.wall_yaw
    if yaw:
        scene.pos = turn(scene.pos, torch.tensor(-yaw))
    boxes, scores, labels = pipeline.detect(scene, rng, functools.partial(evidence.add, yaw=yaw) if evidence else None)
    boxes = boxes.double()
    boxes[:, :3] = turn(boxes[:, :3], boxes.new_tensor(yaw))
    boxes[:, 6] += yaw
    kept = (scores >= min_score) & torch.from_numpy(tile.owns(boxes.numpy(), _SLACK))
    return Found(boxes[kept], scores[kept], labels[kept])
