"""Tables of boxes, as a spreadsheet saves them: a row for each box, under a header."""

import itertools
import math
import re
from pathlib import Path

import numpy as np

from pgdet.errors import InputError
from pgdet.io.files import reading
from pgdet.io.stored_boxes import ScanLabels, StoredBox, class_name, from_angles
from pgdet.io.tables import DELIMITERS, ENCODING, column_name, decimal_mark, is_number, split_header, split_rows

_SPELLINGS = {
    "scan": "scan scanname scanid scene sceneid file filename",
    "class": "class classname label category name",
    **{axis: f"{axis} c{axis} center{axis} centre{axis} centroid{axis} {axis}center" for axis in "xyz"},
    "length": "length l dx sizex",
    "width": "width w dy sizey",
    "height": "height h dz sizez",
    "roll": "roll rotationx rotx rx",
    "pitch": "pitch rotationy roty ry",
    "yaw": "yaw heading angle rotation rotationz rotz rz yawangle headingangle theta orientation",
}
_NEEDED = "class", "x", "y", "z", "length", "width", "height"
_ANGLES = "roll", "pitch", "yaw"
_NO_ANGLES = re.compile(r"|.*(id|index|no|number|count|score|confidence|volume|points|floor|room)")
_HEAD_LINES = 50


def is_box_table(path: Path) -> bool:
    """Scans are text tables too, so the header decides."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".txt") or not path.stat().st_size:
        return False
    # Whatever its encoding: it may be anyone's notes, and reading it as boxes refuses all but UTF-8.
    with path.open(encoding=ENCODING, errors="ignore") as file:
        lines = [line.replace("\0", "")[:1000] for line in itertools.islice(file, _HEAD_LINES)]
    return _header(lines) is not None


def read_box_table(path: Path) -> list[ScanLabels]:
    """Without a column that names the scan, it is the one with the table's stem."""
    with reading(path, "a table of boxes"):
        lines = path.read_text(encoding=ENCODING).splitlines(keepends=True)
        header = _header(lines[:_HEAD_LINES])
        assert header is not None
        start, delimiter, titles = header
        places = _places(titles)
        rows, repeated = {}, next(split_rows(lines[start:], delimiter))
        for number, cells in enumerate(split_rows(lines[start + 1 :], delimiter), start + 2):
            if any(cells[len(titles) :]):
                raise InputError(f"line {number} has more cells than the header. Is {delimiter!r} within a cell?")
            if any(cells) and cells != repeated and not (cells[0].startswith("#") and not any(map(is_number, cells))):
                _require_no_other_angle(titles, places, cells)
                rows[number] = {column: (cells[place:] or [""])[0] for column, place in places.items()}

        numeric = [column for column in (*_NEEDED[1:], *_ANGLES) if column in places]
        filled = {number: row for number, row in rows.items() if row["class"] or any(map(row.get, numeric))}
        values = {number: _numbers(number, row, numeric) for number, row in filled.items()}
        decimal_mark(row[column] for row in filled.values() for column in _NEEDED[1:])
        radians = _radians_per_unit(
            " ".join(titles[places[column]] for column in _ANGLES if column in places),
            np.array([row[6:] for row in values.values()]),
        )

        by_axes = column_name(titles[places["height"]]).endswith("z")
        boxes: dict[str, list[StoredBox]] = {} if "scan" in places else {path.stem: []}
        for number, row in rows.items():
            if not (scan := row.get("scan", path.stem)):
                raise InputError(f"line {number} names no scan")
            own = boxes.setdefault(scan, [])  # A row with nothing else says that this scan has no box.
            if number in values:
                center, size, angles = values[number].reshape(3, 3)
                place = f"{path}, line {number}"
                own.append(
                    StoredBox(
                        class_name(row["class"]), center, size, from_angles(angles * radians), place, True, by_axes
                    )
                )
    return [ScanLabels(scan, own, path) for scan, own in boxes.items()]


def _header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    for (number, line), delimiter in itertools.product(enumerate(lines), DELIMITERS):
        titles = split_header(line, delimiter)
        found = {column for title in titles for column in _columns_named(title)}
        if len(found) >= 4 and len(found & {"length", "width", "height"}) >= 2:
            return number, delimiter, titles
    return None


def _columns_named(title: str) -> dict[str, int]:
    """The column that a title means, if any, and how far down its spellings the title is."""
    name = column_name(title)
    return {column: words.split().index(name) for column, words in _SPELLINGS.items() if name in words.split()}


def _places(titles: list[str]) -> dict[str, int]:
    ranked = sorted(
        (rank, place, column) for place, each in enumerate(titles) for column, rank in _columns_named(each).items()
    )
    places = {column: place for _, place, column in reversed(ranked)}
    if missing := [column for column in _NEEDED if column not in places]:
        raise InputError(
            f"its header lacks {', '.join(missing)}. It needs {', '.join(_NEEDED)}, and may have scan and yaw"
        )
    return places


def _require_no_other_angle(titles: list[str], places: dict[str, int], cells: list[str]) -> None:
    for place, (title, cell) in enumerate(zip(titles, cells, strict=False)) if "yaw" not in places else ():
        if place not in places.values() and is_number(cell) and not _NO_ANGLES.fullmatch(column_name(title)):
            raise InputError(f"it has no column yaw_deg or yaw_rad. If {title} is that, rename it, and else remove it")


def _numbers(number: int, row: dict[str, str], numeric: list[str]) -> np.ndarray:
    if not row["class"]:
        raise InputError(f"line {number} names no class")
    for column in numeric:
        if not is_number(row[column]) and (row[column] or column not in _ANGLES):
            raise InputError(f"line {number}: {column} must be a number, not {row[column]!r}")
    return np.array([(row.get(column) or "0").replace(",", ".") for column in (*_NEEDED[1:], *_ANGLES)], float)


def _radians_per_unit(titles: str, angles: np.ndarray) -> float:
    largest = np.nan_to_num(np.abs(angles)).max(initial=0)
    if re.search("(?i)(?<!g)rad", titles):
        if largest > 2 * math.tau:
            raise InputError(f"its header says radians, but an angle is {largest:g}")
        return 1.0
    if re.search("(?i)deg|grad|°", titles) or largest > math.tau + 0.01:
        return math.pi / 180
    if largest and not (angles % 1).any():
        raise InputError(f"angles of at most {largest:g} may be degrees or radians. Name the column yaw_deg or yaw_rad")
    return 1.0
