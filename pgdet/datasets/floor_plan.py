"""Where the furniture of a generated room stands."""

import dataclasses
import math

import numpy as np
from numpy.random import Generator

from pgdet.boxes import iou
from pgdet.datasets.furniture import DESIGNS, design

_AGAINST_WALLS = ("bed", "sofa", "cabinet", "bookshelf", "toilet")
_ATTEMPTS = 6


@dataclasses.dataclass(frozen=True)
class Piece:
    kind: str
    box: np.ndarray  # (7,)
    slabs: np.ndarray  # (S, 6) in the piece's own frame


def furnish(half_size: np.ndarray, yawed: bool, rng: Generator) -> list[Piece]:
    """Pieces that do not overlap, in a room centred on the origin. Unless ``yawed`` they follow the axes."""
    pieces: list[Piece] = []

    def place(kind: str, size: np.ndarray, slabs: np.ndarray, spot: np.ndarray, yaw: float) -> bool:
        box = np.array([*spot, size[2] / 2, *size, yaw])
        cos, sin = abs(math.cos(yaw)), abs(math.sin(yaw))
        reach = np.array([size[0] * cos + size[1] * sin, size[0] * sin + size[1] * cos]) / 2
        if (np.abs(spot) + reach > half_size).any():
            return False
        if pieces and iou(box[None], [piece.box for piece in pieces]).any():
            return False
        pieces.append(Piece(kind, box, slabs))
        return True

    count = round(half_size.prod() * rng.uniform(1.0, 1.7))
    for kind in sorted(rng.choice(list(DESIGNS), count).tolist(), key=lambda kind: -math.prod(DESIGNS[kind][2])):
        size, slabs = design(kind, rng)
        for _ in range(_ATTEMPTS):
            quarter = int(rng.integers(4))
            spot, yaw = rng.uniform(-half_size, half_size), quarter * math.pi / 2
            if kind in _AGAINST_WALLS and rng.random() < 0.85:
                axis = quarter % 2
                spot[axis] = (half_size[axis] - size[0] / 2 - rng.uniform(0.02, 0.15)) * (-1 if quarter < 2 else 1)
            elif yawed:
                yaw = rng.uniform(-math.pi, math.pi)
            if place(kind, size, slabs, spot, yaw):
                if kind == "table":
                    chair = design("chair", rng)
                    for seat, facing in _seats(pieces[-1].box, chair[0], rng):
                        place("chair", *chair, seat, facing + yawed * rng.normal(0, 0.2))
                break
    return pieces


def _seats(table: np.ndarray, chair_size: np.ndarray, rng: Generator) -> list[tuple[np.ndarray, float]]:
    """Some places along a table's long sides, each with the yaw that faces it."""
    yaw = table[6]
    forward, sideways = np.array([math.cos(yaw), math.sin(yaw)]), np.array([-math.sin(yaw), math.cos(yaw)])
    per_side = int(table[4] / 0.7)
    seats = []
    for side in -1, 1:
        for along in ((np.arange(per_side) + 0.5) / per_side - 0.5) * table[4]:
            if rng.random() < 0.6:
                away = (table[3] + chair_size[0]) / 2 + rng.uniform(0.04, 0.25)
                seats.append((table[:2] + side * away * forward + along * sideways, yaw + math.pi * (side > 0)))
    return seats
