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
_MAX_HEADER = 100_000
_BYTE_ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}
_COLOR_NAMES = [("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue")]


_Body = bytes | list[bytes]  # a binary file's bytes, or an ASCII file's words


class _Property(NamedTuple):
    name: str
    dtype: np.dtype
    count_dtype: np.dtype | None  # of a list


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


def read_ply(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The vertices' positions, and their colours if they have any."""
    content = path.read_bytes()
    header = re.match(
        rb"(?is).{0,3}ply\s(.*?)\bformat\s+(ascii|binary_\w+)(.*?)\send_header[ \t]*(\r\n|\n|\r)", content[:_MAX_HEADER]
    )
    if header is None:
        raise InputError("cut short or not a PLY file: it has no whole PLY header")
    order = _BYTE_ORDERS[header[2].decode().lower()]
    elements = _elements(header[3].decode(errors="replace").lower(), order or "=")
    vertex = next((element for element in elements if element.name == "vertex" and element.rows), None)
    if vertex is None:
        raise InputError("the file holds no points")
    if any(each.count_dtype is not None for each in vertex.properties) or not set("xyz") <= {
        each.name for each in vertex.properties
    }:
        raise InputError("its vertices must have x, y and z, and no lists")

    body = content[header.end() :] if order else content[header.end() :].split()
    starts = _element_starts(elements, body)
    table = body[starts[elements.index(vertex)] : starts[elements.index(vertex) + 1]]
    if isinstance(table, bytes):
        rows = np.frombuffer(table, [("", each.dtype) for each in vertex.properties])
        columns = {each.name: rows[f"f{place}"] for place, each in enumerate(vertex.properties)}
    else:  # Text may hold more digits than its declared type.
        values = np.array(table, np.float64).reshape(vertex.rows, -1).T
        columns = {
            each.name: column if each.dtype.kind == "f" or (column % 1).any() else column.astype(int)
            for each, column in zip(vertex.properties, values, strict=True)
        }
    colors = [np.column_stack([columns[n] for n in names]) for names in _COLOR_NAMES if set(names) <= columns.keys()]
    return np.column_stack([columns[axis] for axis in "xyz"]), colors[0] if colors else None


def _elements(header: str, order: str) -> list[_Element]:
    def dtype(name: str) -> np.dtype:
        return np.dtype(_TYPES.get(name, name)).newbyteorder(order)  # type: ignore[arg-type]

    elements: list[_Element] = []
    for line in re.split(r"[\r\n]", header):
        try:
            match line.split():
                case ["element", name, rows]:
                    elements.append(_Element(name, abs(int(rows)), []))
                case ["property", "list", count, kind, *name_words]:
                    elements[-1].properties.append(_Property(" ".join(name_words), dtype(kind), dtype(count)))
                case ["property", kind, *name_words]:
                    elements[-1].properties.append(_Property(" ".join(name_words), dtype(kind), None))
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(f"cannot read the header line {line!r}") from error
    return elements


def _element_starts(elements: list[_Element], body: _Body) -> list[int]:
    """Where each element starts, and the last one ends. That must be the end of the body, or every value is suspect."""
    for rows_alike in True, False:  # Rows with lists, such as faces, are only walked if they differ in length.
        starts = [0]
        for element in elements:
            end = starts[-1]
            if rows_alike or not any(each.count_dtype is not None for each in element.properties):
                end += element.rows * _row_size(element, body, end)
            else:
                for _ in range(min(element.rows, len(body) + 1)):
                    end += _row_size(element, body, end)
            starts.append(end)
        if starts[-1] <= len(body) and body[starts[-1] :] in ([], b"", b"\n", b"\r\n"):
            return starts
    promised = " and ".join(f"{element.rows} {element.name}" for element in elements if element.rows)
    fault = "is cut short of" if starts[-1] > len(body) else "holds more values than"
    raise InputError(f"the file {fault} the {promised} rows that its header describes")


def _row_size(element: _Element, body: _Body, start: int) -> int:
    end = start
    for _, dtype, count_dtype in element.properties:
        count = 1
        if count_dtype is not None:
            if end + (count_dtype.itemsize if isinstance(body, bytes) else 1) <= len(body):
                count = abs(
                    int(np.frombuffer(body, count_dtype, 1, end)[0] if isinstance(body, bytes) else float(body[end]))
                )
            end += count_dtype.itemsize if isinstance(body, bytes) else 1
        end += count * (dtype.itemsize if isinstance(body, bytes) else 1)
    return end - start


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
