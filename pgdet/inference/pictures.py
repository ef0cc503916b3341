"""A user's scan as a picture."""

from collections.abc import Sequence

import torch

from pgdet.survey import Room
from pgdet.view import Picture

_MOST_POINTS = 1_000_000  # A result holds on to its picture.


def picture_of(room: Room, class_names: Sequence[str]) -> Picture:
    pos, color = room.scene.pos, room.scene.get("color")
    if len(pos) > _MOST_POINTS:
        rows = torch.linspace(0, len(pos) - 1, _MOST_POINTS, dtype=torch.float64).long()
        pos, color = pos[rows], None if color is None else color[rows]
    return Picture(room.name, pos, color, class_names, to_scan=room.scene_to_scan)
