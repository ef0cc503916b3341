"""What every reader returns, and the checks that they share."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pgdet.errors import InputError

MAX_POINTS = 200_000_000
COLOR_NAMES = [
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("rf", "gf", "bf"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
]


class Cloud(NamedTuple):
    pos: np.ndarray  # (N, 3)
    color: np.ndarray | None = None  # (N, 3) in the file's range
    faces: np.ndarray | None = None  # (F, 3) rows of `pos`

    @classmethod
    def from_columns(cls, columns: Mapping[str, np.ndarray]) -> "Cloud":
        if not set("xyz") <= set(columns):
            raise InputError("its points must have x, y and z")
        names = next((names for names in COLOR_NAMES if set(names) <= set(columns)), None)
        color = None if names is None else np.column_stack([columns[name] for name in names])
        return cls(np.stack([columns[axis] for axis in "xyz"], axis=1, dtype=np.float64), color)


def require_within_limit(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"it claims {count:,} points, past the limit of {MAX_POINTS:,}. Thin it out or cut it up")


def require_all_there(count: int, claimed: int) -> None:
    if count < claimed:
        raise InputError(f"the file is cut short of the {claimed:,} points that its header describes")
