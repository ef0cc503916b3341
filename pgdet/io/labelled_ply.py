"""The PLY file that ``pgdet label`` writes."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pgdet.io.files import write_whole
from pgdet.io.palette import class_color


def write_labelled_ply(path: Path, pos: np.ndarray, labels: np.ndarray, class_names: Sequence[str]) -> None:
    """A binary PLY whose vertices have a ``label`` and its colour. Comments in the header name the classes."""
    palette = np.array([(0, 0, 0), *map(class_color, range(1, len(class_names)))], np.uint8)
    kinds = {"double": ("<f8", "x y z"), "uchar": ("u1", "red green blue"), "int": ("<i4", "label")}
    fields = [(name, dtype, kind) for kind, (dtype, names) in kinds.items() for name in names.split()]
    vertices = np.rec.fromarrays([*pos.T, *palette[labels].T, labels], dtype=[field[:2] for field in fields])
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment label {label} {json.dumps(name)}" for label, name in enumerate(class_names)),
        f"element vertex {len(pos)}",
        *(f"property {kind} {name}" for name, _, kind in fields),
        "end_header\n",
    ]
    write_whole(path, "\n".join(header).encode() + vertices.tobytes())
