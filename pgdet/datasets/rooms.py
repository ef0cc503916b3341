"""Generated rooms: labelled scenes that need no download and no licence."""

import math

import numpy as np
import torch
from numpy.random import Generator
from torch_geometric.data import Data

from pgdet.boxes import hulls, turn, wrap_angle
from pgdet.datasets.floor_plan import Piece, furnish
from pgdet.datasets.furniture import DESIGNS
from pgdet.datasets.generated import GeneratedScenes
from pgdet.datasets.scenes import labelled_scene
from pgdet.errors import require_choice, require_count
from pgdet.models import ObjectClasses
from pgdet.wiring import part

_CLUTTER, _FLOOR, _WALL = -3, -2, -1  # Other surfaces belong to a piece, and have its row.


@part("split")
class GeneratedRooms(GeneratedScenes):
    """Plain furnished rooms.

    Args:
        yawed: Whether rooms and furniture are turned freely. If not, boxes are axis-aligned.
        points: Points drawn on each room's surfaces, before holes are cut.
    """

    classes: ObjectClasses = ObjectClasses.from_table(
        {kind: tuple(np.mean(sizes, axis=0).round(3).tolist()) for kind, (_, *sizes) in DESIGNS.items()}
    )
    point_classes = ObjectClasses(("unannotated", "floor", "wall", *DESIGNS))

    def __init__(
        self,
        split: str,
        train_count: int = 2000,
        val_count: int = 100,
        yawed: bool = True,
        points: int = 20000,
        seed: int = 0,
    ) -> None:
        super().__init__(split, train_count, val_count, seed)
        require_count("GeneratedRooms", points=points)
        require_choice("GeneratedRooms.yawed", yawed, (True, False))
        self.yawed, self.points = yawed, points
        self.description = f"generated rooms, {split} split of {len(self)}, {'yawed' if yawed else 'axis-aligned'}"

    def get(self, index: int) -> Data:
        rng = self.generator(index)
        half_size = rng.uniform(1.7, 3.4, size=2)
        pieces = furnish(half_size, self.yawed, rng)
        pos, color, owner = _scan(_surfaces(half_size, pieces, rng), self.points, rng)
        labels = np.array([self.classes.names.index(piece.kind) for piece in pieces])
        boxes = np.reshape([piece.box for piece in pieces], (-1, 7))
        point_labels = np.append([0, 1, 2], 3 + labels)[owner - _CLUTTER]
        scene = labelled_scene(self.names[index], pos, color, boxes, labels, owner.clip(min=-1), point_labels)
        if self.yawed:
            yaw = torch.tensor(rng.uniform(-math.pi, math.pi))
            scene.pos, scene.boxes[:, :3] = turn(scene.pos, yaw), turn(scene.boxes[:, :3], yaw)
            scene.boxes[:, 6] = wrap_angle(scene.boxes[:, 6] + yaw)
        else:
            scene.boxes = hulls(scene.boxes)
        return scene


# A slab's top and four sides, each as a corner and two edges in units of its size. Scanners miss undersides.
_FACES = np.array(
    [
        [(0, 0, 1), (1, 0, 0), (0, 1, 0)],
        [(0, 0, 0), (1, 0, 0), (0, 0, 1)],
        [(0, 1, 0), (1, 0, 0), (0, 0, 1)],
        [(0, 0, 0), (0, 1, 0), (0, 0, 1)],
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    ]
)
_Surface = tuple[np.ndarray, int]  # rectangles (F, 3, 3) in the room's frame, and the piece they belong to


def _rectangles(slabs: np.ndarray, spot: np.ndarray, yaw: float) -> np.ndarray:
    low, high = slabs[:, 0::2], slabs[:, 1::2]
    faces = _FACES * (high - low)[:, None, None]
    faces[:, :, 0] += low[:, None]
    faces = turn(torch.from_numpy(faces.reshape(-1, 3, 3)), torch.tensor(yaw)).numpy()
    faces[:, 0, :2] += spot
    return faces


def _surfaces(half_size: np.ndarray, pieces: list[Piece], rng: Generator) -> list[_Surface]:
    (x, y), height = half_size, rng.uniform(2.0, 2.9)
    ceiling, *walls = _rectangles(np.array([(-x, x, -y, y, 0, height)]), np.zeros(2), 0.0)
    floor = ceiling * (1, 1, 0)
    surfaces = [(floor[None], _FLOOR), *((wall[None], _WALL) for wall in walls if rng.random() < 0.85)]
    if rng.random() < 0.15:
        surfaces.append((ceiling[None], _CLUTTER))
    for row, piece in enumerate(pieces):
        surfaces.append((_rectangles(piece.slabs, piece.box[:2], piece.box[6]), row))
        for _ in range(rng.integers(4) if piece.kind in ("table", "cabinet") else 0):  # things left on top
            (a, b), (dx, dy, dz) = rng.uniform(-0.3, 0.3, 2) * piece.box[3:5], rng.uniform(0.04, 0.16, 3)
            thing = np.array([(a - dx, a + dx, b - dy, b + dy, piece.box[5], piece.box[5] + 2 * dz)])
            surfaces.append((_rectangles(thing, piece.box[:2], piece.box[6]), _CLUTTER))
    return surfaces


def _scan(surfaces: list[_Surface], count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions, colours and owners of noisy points on the surfaces, at uneven density and with holes."""
    faces = np.concatenate([rectangles for rectangles, _ in surfaces]).astype(np.float32)
    surface = np.repeat(np.arange(len(surfaces)), [len(rectangles) for rectangles, _ in surfaces])
    owners = np.array([owner for _, owner in surfaces])
    shares = np.linalg.norm(faces[:, 1:], axis=2).prod(1) * rng.uniform(0.2, 1, len(faces))
    counts = rng.multinomial(count, shares / shares.sum())

    corner, first_edge, second_edge = (faces[:, part].repeat(counts, axis=0) for part in range(3))
    u, v = rng.random((2, count, 1), np.float32)
    noise = rng.standard_normal((count, 3), np.float32) * rng.uniform(0.002, 0.012)
    pos = corner + u * first_edge + v * second_edge + noise

    kept = np.ones(count, bool)
    for hole in pos[rng.integers(count, size=4)]:
        kept &= np.einsum("ij,ij->i", pos - hole, pos - hole) > rng.uniform(0.1, 0.35) ** 2
    surface = surface.repeat(counts)[kept]
    return pos[kept], rng.uniform(0.15, 0.9, (len(surfaces), 3))[surface], owners[surface]
