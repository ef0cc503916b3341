"""What a simulated room is made of. A thing stands on z = 0, faces +x, and is centred on its footprint."""

import math
import random
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

_Option = TypeVar("_Option")
Hull = tuple[float, float, float, float, float, float]  # x from, x to, y from, y to, z from, z to


class Dice(random.Random):
    """Python's generator is several times faster than NumPy's for single numbers."""

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def chance(self, share: float) -> bool:
        return self.random() < share

    def times(self, expected: float) -> range:
        """So many turns on average."""
        return range(int(expected + self.random()))

    def pick(self, *options: _Option) -> _Option:
        return options[int(self.random() * len(options))]


class Part(NamedTuple):
    """A box, and how it is deformed. One with no depth is a sheet, of which only the front is there."""

    x0: float
    x1: float
    y0: float
    y1: float
    z0: float
    z1: float
    soft: float = 0.0  # the radius of its edges
    round: float = 0.0  # from a rectangular plan to an elliptic one
    taper: float = 0.0  # how much narrower the bottom is, as a share
    lean: float = 0.0  # metres by which the top moves along x
    bend: float = 0.0  # and both ends in y
    hollow: float = 0.0  # the depth of a basin in the top
    rumple: float = 0.0  # the height of bumps
    pleat: float = 0.0  # and of upright folds
    yaw: float = 0.0  # about the thing's origin


class Thing(NamedTuple):
    kind: str  # one that is no class of ScanNet stays unlabelled
    parts: list[Part]
    depth: float
    width: float
    height: float

    def at(self, x: float = 0.0, y: float = 0.0, z: float = 0.0, yaw: float = 0.0) -> "Placed":
        return Placed(self, x, y, z, yaw)

    def backed(self, y: float = 0.0, z: float = 0.0, gap: float = 0.0) -> "Placed":
        """With its back to a wall at x = 0."""
        return Placed(self, gap + self.depth / 2, y, z, 0.0)


class Placed(NamedTuple):
    thing: Thing
    x: float
    y: float
    z: float
    yaw: float

    @property
    def hull(self) -> Hull:
        thing, x, y, z, yaw = self
        cos, sin = abs(math.cos(yaw)) / 2, abs(math.sin(yaw)) / 2
        dx, dy = thing.depth * cos + thing.width * sin, thing.depth * sin + thing.width * cos
        return x - dx, x + dx, y - dy, y + dy, z, z + thing.height


Group = list[Placed]
Design = Callable[[Dice], Thing]


def moved(group: Iterable[Placed], x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> Group:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return [Placed(p.thing, x + p.x * cos - p.y * sin, y + p.x * sin + p.y * cos, z + p.z, p.yaw + yaw) for p in group]


def hull_of(group: Group) -> Hull:
    x0, x1, y0, y1, z0, z1 = zip(*(placed.hull for placed in group), strict=True)
    return min(x0), max(x1), min(y0), max(y1), min(z0), max(z1)


def block(kind: str, depth: float, width: float, height: float, **form: float) -> Thing:
    return Thing(kind, [Part(-depth / 2, depth / 2, -width / 2, width / 2, 0, height, **form)], depth, width, height)


def legs(x: float, y: float, height: float, side: float) -> list[Part]:
    return [Part(a, a + side, b, b + side, 0, height) for a in (-x, x - side) for b in (-y, y - side)]


def sides(x0: float, x1: float, y: float, thickness: float, z0: float, z1: float, **form: float) -> list[Part]:
    return [Part(x0, x1, -y, thickness - y, z0, z1, **form), Part(x0, x1, y - thickness, y, z0, z1, **form)]


def pedestal(reach: float, height: float, side: float, feet: int) -> list[Part]:
    """A column on a star of feet, or on a disc."""
    base = [Part(0, reach, -0.025, 0.025, 0.03, 0.09, yaw=math.tau * foot / feet + 0.4) for foot in range(feet)]
    return [
        Part(-side, side, -side, side, 0.05, height, round=1),
        *(base or [Part(-reach, reach, -reach, reach, 0, 0.04, round=1)]),
    ]


def between(one: float, other: float) -> tuple[float, float]:
    return min(one, other), max(one, other)


def spread(width: float, count: int) -> list[tuple[float, float]]:
    """Equal stretches of y, side by side about 0."""
    return [(width * (place / count - 0.5), width * ((place + 1) / count - 0.5)) for place in range(count)]
