"""Furniture made of slabs. A piece stands on z = 0, faces +x, and is centred on its footprint."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

Slab = tuple[float, float, float, float, float, float]  # x from, x to, y from, y to, z from, z to


def _legs(x: float, y: float, height: float, side: float) -> list[Slab]:
    return [(a, a + side, b, b + side, 0, height) for a in (-x, x - side) for b in (-y, y - side)]


def _sides(x0: float, x1: float, y: float, thickness: float, z0: float, z1: float) -> list[Slab]:
    return [(x0, x1, -y, thickness - y, z0, z1), (x0, x1, y - thickness, y, z0, z1)]


def _bed(x: float, y: float, height: float, rng: Generator) -> list[Slab]:
    top = rng.uniform(0.4, 0.6)
    pillows = _sides(0.12 - x, 0.5 - x, y - 0.08, y - 0.12, top, top + 0.1)
    return [(0.06 - x, x, -y, y, rng.uniform(0, 0.2), top), (-x, 0.06 - x, -y, y, 0, height), *pillows]


def _bookshelf(x: float, y: float, height: float, rng: Generator) -> list[Slab]:
    slabs = [(-x, 0.02 - x, -y, y, 0, height), *_sides(-x, x, y, 0.02, 0, height)]
    levels = np.linspace(0.05, height, round(height / 0.36) + 1)
    for level in levels:
        slabs.append((-x, x, -y, y, level - 0.02, level))
    for level in levels[:-1]:
        books = rng.uniform(-y, 0), rng.uniform(0, y)
        slabs.append((-x, x - rng.uniform(0.03, 0.12), *books, level, level + rng.uniform(0.15, 0.28)))
    return slabs


def _cabinet(x: float, y: float, height: float, rng: Generator) -> list[Slab]:
    plinth = rng.uniform(0.02, 0.1)
    return [
        (-x, x - 0.02, -y, y, plinth, height),
        (-x, x, -y, y, height - 0.03, height),
        *_legs(x, y, plinth, 0.06),
    ]


def _chair(x: float, y: float, height: float, rng: Generator) -> list[Slab]:
    seat = rng.uniform(0.42, 0.5)
    back = (-x, rng.uniform(0.03, 0.08) - x, -y, y, seat + rng.uniform(0, 0.15), height)
    slabs = [(-x, x, -y, y, seat - rng.uniform(0.03, 0.1), seat), back]
    if rng.random() < 0.4:
        slabs += _sides(-x, x / 2, y, 0.05, seat + 0.16, seat + 0.2)
    if rng.random() < 0.3:  # a swivel chair's column and foot
        return [
            *slabs,
            (-0.03, 0.03, -0.03, 0.03, 0, seat),
            (-x, x, -0.03, 0.03, 0, 0.06),
            (-0.03, 0.03, -y, y, 0, 0.06),
        ]
    return slabs + _legs(x, y, seat, 0.04)


def _garbage_bin(x: float, y: float, height: float, rng: Generator) -> list[Slab]:
    walls = [
        *_sides(-x, x, y, 0.01, 0, height),
        (-x, 0.01 - x, -y, y, 0, height),
        (x - 0.01, x, -y, y, 0, height),
    ]
    contents = rng.uniform(0.1, 1) * height
    return [*walls, (-x, x, -y, y, contents - 0.01, contents)]


def _sofa(x: float, y: float, height: float, rng: Generator) -> list[Slab]:
    seat, back, arm = rng.uniform(0.38, 0.48), rng.uniform(0.18, 0.3) - x, rng.uniform(0.1, 0.24)
    arms = _sides(back, x, y, arm, 0.04, seat + rng.uniform(0.1, 0.22))
    return [(back, x, arm - y, y - arm, 0.04, seat), (-x, back, -y, y, 0, height), *arms]


def _table(x: float, y: float, height: float, rng: Generator) -> list[Slab]:
    top, inset = (-x, x, -y, y, height - rng.uniform(0.03, 0.06), height), rng.uniform(0, 0.08)
    if rng.random() < 0.25:
        return [top, *_sides(inset - x, x - inset, y - inset, 0.03, 0, height - 0.03)]
    return [top, *_legs(x - inset, y - inset, height - 0.03, rng.uniform(0.04, 0.08))]


def _toilet(x: float, y: float, height: float, rng: Generator) -> list[Slab]:
    rim, tank = rng.uniform(0.38, 0.45), rng.uniform(0.16, 0.22) - x
    bowl = (tank, x, -0.85 * y, 0.85 * y, rim - 0.16, rim)
    return [
        (-x, tank, -y, y, rim - 0.05, height),
        bowl,
        (tank - 0.05, x - 0.12, -y / 2, y / 2, 0, rim - 0.16),
    ]


_Size = tuple[float, float, float]
# Each class's design, and its smallest and largest length, width and height.
DESIGNS: dict[str, tuple[Callable[[float, float, float, Generator], list[Slab]], _Size, _Size]] = {
    "cabinet": (_cabinet, (0.4, 0.5, 0.7), (0.65, 1.4, 1.5)),
    "bed": (_bed, (1.9, 0.95, 0.8), (2.2, 1.9, 1.2)),
    "chair": (_chair, (0.44, 0.42, 0.76), (0.62, 0.62, 1.02)),
    "sofa": (_sofa, (0.8, 1.4, 0.72), (1.0, 2.4, 0.95)),
    "table": (_table, (0.6, 0.9, 0.66), (1.1, 2.0, 0.8)),
    "bookshelf": (_bookshelf, (0.28, 0.7, 1.2), (0.42, 1.5, 2.1)),
    "toilet": (_toilet, (0.62, 0.38, 0.7), (0.76, 0.5, 0.85)),
    "garbage bin": (_garbage_bin, (0.26, 0.26, 0.32), (0.45, 0.45, 0.7)),
}


def design(kind: str, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A random piece of a class: its size (3,) and its slabs (S, 6)."""
    make, smallest, largest = DESIGNS[kind]
    size = rng.uniform(smallest, largest)
    return size, np.array(make(size[0] / 2, size[1] / 2, size[2], rng))
