"""PLY files.

The format is a header and a NumPy table. trimesh refuses files that users have (PCL's layout, mixed polygons, a vertex
on two lines), takes short ASCII files silently and rounds their coordinates, miniply reads doubles as floats, and
plyfile is under the GPL.
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pgdet.errors import InputError
from pgdet.io.clouds.cloud import Cloud, require_within_limit

# NumPy knows the other spellings, such as "uint8", as they are.
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_MAX_HEADER = 100_000
_HEADER = re.compile(rb"(?is).{0,3}ply\s(.*?)\bformat\s+(ascii|binary_\w+)(.*?)\send_header[ \t]*(\r\n|\n|\r)")
_BYTE_ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}


class _Property(NamedTuple):
    name: str
    dtype: np.dtype
    count_dtype: np.dtype | None  # of a list


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


class _Body(NamedTuple):
    units: np.ndarray  # a binary file's bytes, or an ASCII file's numbers
    binary: bool

    def size(self, dtype: np.dtype) -> int:
        return dtype.itemsize if self.binary else 1

    def values(self, dtype: np.dtype) -> np.ndarray:
        """For each place, the value that would begin there."""
        if not self.binary:
            return self.units
        return np.ndarray(max(len(self.units) - dtype.itemsize + 1, 0), dtype, self.units, strides=(1,))


def read_ply(path: Path) -> Cloud:
    with path.open("rb") as file:
        header = _HEADER.match(file.read(_MAX_HEADER))
        if header is None:
            raise InputError("cut short or not a PLY file: it has no whole PLY header")
        order = _BYTE_ORDERS[header[2].decode().lower()]
        elements = _elements(header[3].decode(errors="replace").lower(), order or "=")
        vertex = next((element for element in elements if element.name == "vertex" and element.rows), None)
        if vertex is None:
            raise InputError("the file holds no points")
        if any(each.count_dtype is not None for each in vertex.properties):
            raise InputError("its vertices must have no lists")
        require_within_limit(vertex.rows)
        file.seek(header.end())
        units = np.fromfile(file, np.uint8) if order else _numbers(file.read())

    body = _Body(units, order is not None)
    starts = _row_starts(elements, body)
    cloud = Cloud.from_columns(_columns(vertex, starts[elements.index(vertex)], body))
    for element, rows in zip(elements, starts, strict=True):
        if element.name == "face" and element.rows:
            return cloud._replace(faces=_triangles(element, np.array(rows), body))
    return cloud


def _numbers(text: bytes) -> np.ndarray:
    """Programs write decimal commas under some locales, and Windows has its own spellings of NaN."""
    return np.fromstring(text.replace(b",", b".").replace(b"1.#QNAN", b"nan").replace(b"1.#IND", b"nan"), sep=" ")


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


def _row_starts(elements: list[_Element], body: _Body) -> list[range | list[int]]:
    """Where each row of each element starts. The last must end with the body, or every value is suspect."""
    for rows_alike in True, False:  # Rows with lists, such as faces, are only walked if they differ in length.
        starts: list[range | list[int]] = []
        end = 0
        for element in elements:
            if rows_alike or not any(each.count_dtype is not None for each in element.properties):
                size = _size(element.properties, body, end)
                starts.append(range(end, end + element.rows * size, size or 1))
                end += element.rows * size
            else:
                walked: list[int] = []
                starts.append(walked)
                while len(walked) < element.rows and end <= len(body.units):
                    walked.append(end)
                    end += _size(element.properties, body, end)
        if end <= len(body.units) and body.units[end : end + 3].tobytes() in (b"", b"\n", b"\r\n"):
            return starts
    promised = " and ".join(f"{element.rows} {element.name}" for element in elements if element.rows)
    fault = "is cut short of" if end > len(body.units) else "holds more values than"
    raise InputError(f"the file {fault} the {promised} rows that its header describes")


def _size(properties: list[_Property], body: _Body, start: int) -> int:
    end = start
    for _, dtype, count_dtype in properties:
        count = 1
        if count_dtype is not None:
            counts = body.values(count_dtype)
            count = abs(int(counts[end])) if end < len(counts) else 1
            end += body.size(count_dtype)
        end += count * body.size(dtype)
    return end - start


def _columns(vertex: _Element, rows: range | list[int], body: _Body) -> dict[str, np.ndarray]:
    columns, start, step = {}, rows[0], _size(vertex.properties, body, 0)
    for name, dtype, _ in vertex.properties:
        column = body.values(dtype)[start::step][: vertex.rows]  # Text may hold more digits than its declared type.
        columns[name] = column if body.binary or dtype.kind == "f" or (column % 1).any() else column.astype(int)
        start += body.size(dtype)
    return columns


def _triangles(face: _Element, starts: np.ndarray, body: _Body) -> np.ndarray | None:
    """Each polygon as a fan about its first corner."""
    for place, (name, dtype, count_dtype) in enumerate(face.properties):
        if name in ("vertex_indices", "vertex_index") and count_dtype is not None:
            starts += _size(face.properties[:place], body, int(starts[0]))
            counts, firsts = body.values(count_dtype)[starts], starts + body.size(count_dtype)
            fans = [
                body.values(dtype)[firsts[counts > last, None] + np.array([0, last - 1, last]) * body.size(dtype)]
                for last in range(2, int(counts.max()))
            ]
            return np.vstack(fans) if fans else None
    return None
