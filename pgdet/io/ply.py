"""PLY files."""

import colorsys
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pgdet.errors import InputError
from pgdet.io.files import write_whole


def read_ply(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The vertices' positions, and their colours if they have any."""
    from trimesh.exchange.ply import load_ply  # Slow to import, and needed by PLY files alone.

    content = path.read_bytes()
    if text := re.match(rb"(.{0,1000}?format\s+ascii.*?end_header[^\n]*\n)(.*)", content, re.S):
        content = text[1] + _one_row_to_a_line(*text.groups())
    loaded = load_ply(io.BytesIO(content), fix_texture=False, skip_materials=True, prefer_color="vertex")
    if "vertices" not in loaded:
        raise InputError("the file holds no points")
    color = loaded.get("vertex_colors")
    return loaded["vertices"], None if color is None else color[:, :3]


def _one_row_to_a_line(header: bytes, body: bytes) -> bytes:
    """trimesh counts on that, and does not notice when rows are missing. RealSense's viewer, for one, spreads a
    vertex over two lines."""
    words, rows, start = body.split(), [], 0
    for name, count, properties in re.findall(rb"^element\s+(\S+)\s+(\d+)(.*?)(?=^element|\Z)", header, re.S | re.M):
        are_lists = [kind == b"list" for kind in re.findall(rb"^property\s+(\S+)", properties, re.M)]
        for _ in range(int(count) if are_lists else 0):
            stop = start
            for is_list in are_lists:
                stop += 1 + (int(words[stop]) if is_list and stop < len(words) else 0)
            if not start < stop <= len(words):
                raise InputError(f"the file is cut short: its header promises {int(count)} {name.decode()} rows")
            rows.append(b" ".join(words[start:stop]))
            start = stop
    if start < len(words):
        raise InputError("the file holds more values than its header describes")
    return b"\n".join(rows)


def write_labelled_ply(path: Path, pos: np.ndarray, labels: np.ndarray, class_names: Sequence[str]) -> None:
    """A binary PLY whose vertices have a ``label`` and its colour. Comments in the header name the classes.

    trimesh would round the positions to float32, which survey coordinates do not survive.
    """
    # Steps of the golden ratio keep neighbouring classes apart in hue. Class 0 is black.
    palette = [colorsys.hsv_to_rgb(label * 0.618 % 1, 0.65, 255 * (label > 0)) for label in range(len(class_names))]
    kinds = {"double": ("<f8", "x y z"), "uchar": ("u1", "red green blue"), "int": ("<i4", "label")}
    fields = [(name, dtype, kind) for kind, (dtype, names) in kinds.items() for name in names.split()]
    vertices = np.rec.fromarrays([*pos.T, *np.array(palette)[labels].T, labels], dtype=[field[:2] for field in fields])
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment label {label} {json.dumps(name)}" for label, name in enumerate(class_names)),
        f"element vertex {len(pos)}",
        *(f"property {kind} {name}" for name, _, kind in fields),
        "end_header\n",
    ]
    write_whole(path, "\n".join(header).encode() + vertices.tobytes())
