"""The PLY files that pgdet writes: binary, with positions in double precision."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pgdet.errors import InputError
from pgdet.io.files import write_whole
from pgdet.io.palette import point_colors

_PICTURE = "comment a picture by pgdet"
_KINDS = {"double": ("<f8", "x y z"), "uchar": ("u1", "red green blue"), "int": ("<i4", "label")}


def write_labelled_ply(path: Path, pos: np.ndarray, labels: np.ndarray, class_names: Sequence[str]) -> None:
    """Each vertex has a ``label`` and its colour. Comments in the header name the classes."""
    comments = [f"comment label {label} {json.dumps(name)}" for label, name in enumerate(class_names)]
    _write(path, [*pos.T, *point_colors(len(class_names))[labels].T, labels], comments)


def write_colored_ply(path: Path, pos: np.ndarray, color: np.ndarray) -> None:
    """It replaces no other PLY file than one of its own, since that may be a scan."""
    if path.exists():
        with path.open("rb") as file:
            if _PICTURE.encode() not in file.read(100):
                raise InputError(f"{path} is already there and may be a scan, so a picture will not replace it")
    _write(path, [*pos.T, *color.T], [_PICTURE])


def _write(path: Path, columns: list[np.ndarray], comments: list[str]) -> None:
    fields = [(name, dtype, kind) for kind, (dtype, names) in _KINDS.items() for name in names.split()][: len(columns)]
    vertices = np.rec.fromarrays(columns, dtype=[field[:2] for field in fields])
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *comments,
        f"element vertex {len(vertices)}",
        *(f"property {kind} {name}" for name, _, kind in fields),
        "end_header\n",
    ]
    write_whole(path, "\n".join(header).encode() + vertices.tobytes())
