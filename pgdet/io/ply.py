"""The vertices of PLY files.

The format is a header and a NumPy table. trimesh refuses files that users have (PCL's layout, mixed polygons, a vertex
on two lines), takes short ASCII files silently and rounds their coordinates, and plyfile is under the GPL.
"""

import colorsys
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pgdet.errors import InputError
from pgdet.io.files import write_whole

# NumPy knows the other spellings, such as "uint8", as they are.
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_BYTE_ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}
_COLOR_NAMES = [("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue")]


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[list[str]]  # each a type and a name, or "list", the count's type, the items' type and a name

    def least_size(self, binary: bool) -> int:
        """In bytes or in values. A face has at least three corners."""
        size = 0
        for *types, name in self.properties:
            items = 3 if name.startswith("vertex_ind") else 0
            parts = [(types[1], 1), (types[2], items)] if types[0] == "list" else [(types[0], 1)]
            size += sum(count * (_dtype(kind).itemsize if binary else 1) for kind, count in parts)
        return self.rows * size


def read_ply(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The vertices' positions, and their colours if they have any."""
    content = path.read_bytes()
    header = re.match(rb"(?is).{0,3}ply\s+format\s+(\w+)(.*?)[\r\n]end_header[ \t]*(\r\n|\n|\r)", content)
    if header is None:
        raise InputError("cut short or not a PLY file: it has no whole PLY header")
    order, elements = _BYTE_ORDERS[header[1].decode().lower()], _elements(header[2].decode("latin-1").lower())
    vertex = next((element for element in elements if element.name == "vertex" and element.rows), None)
    if vertex is None:
        raise InputError("the file holds no points")
    with_lists = [each for each in elements if each.rows and any(words[0] == "list" for words in each.properties)]
    if with_lists and elements.index(with_lists[0]) <= elements.index(vertex):
        raise InputError("lists in or before the vertex element are not supported")

    body = content[header.end() :] if order else content[header.end() :].split()
    sizes = [element.least_size(bool(order)) for element in elements]
    if len(body) < sum(sizes):
        promised = " and ".join(f"{element.rows} {element.name}" for element in elements if element.rows)
        raise InputError(f"the file is cut short: its header promises {promised} rows")
    if not with_lists and len(body[sum(sizes) :]) > len(b"\r\n") * bool(order):
        raise InputError("the file holds more values than its header describes")

    start = sum(sizes[: elements.index(vertex)])
    table, types = body[start : start + vertex.least_size(bool(order))], {n: _dtype(t) for t, n in vertex.properties}
    if isinstance(table, bytes):
        rows = np.frombuffer(table, [(name, f"{order}{kind.char}") for name, kind in types.items()])
        columns = {name: rows[name] for name in types}
    else:  # Text may hold more digits than its declared type.
        values = np.array(table, np.float64).reshape(vertex.rows, -1).T
        columns = {name: v if types[name].kind == "f" else v.astype(int) for name, v in zip(types, values, strict=True)}
    if not set("xyz") <= columns.keys():
        raise InputError("its vertices have no x, y and z")
    colors = [np.column_stack([columns[n] for n in names]) for names in _COLOR_NAMES if set(names) <= columns.keys()]
    return np.column_stack([columns[axis] for axis in "xyz"]), colors[0] if colors else None


def _elements(header: str) -> list[_Element]:
    elements: list[_Element] = []
    for keyword, *words in filter(None, map(str.split, re.split(r"[\r\n]", header))):
        if keyword == "element":
            elements.append(_Element(words[0], abs(int(words[1])), []))
        elif keyword == "property":
            elements[-1].properties.append(words)
    return elements


def _dtype(name: str) -> np.dtype:
    return np.dtype(_TYPES.get(name, name))


def write_labelled_ply(path: Path, pos: np.ndarray, labels: np.ndarray, class_names: Sequence[str]) -> None:
    """A binary PLY whose vertices have a ``label`` and its colour. Comments in the header name the classes."""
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
