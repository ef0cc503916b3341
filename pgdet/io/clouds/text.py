"""Text tables of points: XYZ, PTS, TXT and CSV. The first lines show the layout, and pandas reads the rest."""

import collections
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pgdet.errors import InputError
from pgdet.io.clouds.cloud import COLOR_NAMES, Cloud, require_all_there, require_within_limit
from pgdet.io.tables import (
    DELIMITERS,
    ENCODING,
    column_name,
    decimal_mark,
    is_number,
    require_ungrouped,
    split_header,
    split_rows,
)

_HEAD_LINES = 1000
_AXIS_NAMES = [
    *(tuple(prefix + axis for axis in "xyz") for prefix in ("", "pos", "position", "point")),
    *(("easting", "northing", up) for up in ("elevation", "height", "altitude", "z")),
    ("points0", "points1", "points2"),
]


class _Layout(NamedTuple):
    delimiter: str
    decimal: str
    first_line: int
    axes: list[int]  # the columns of x, y and z
    others: dict[int, str]  # the other columns of numbers, with their names where there is a header


def read_text(path: Path) -> Cloud:
    import pandas as pd

    with path.open(encoding=ENCODING) as file:
        head = list(itertools.islice(file, _HEAD_LINES))
        layout = _layout(head)
        claimed = _claimed_count(head[: layout.first_line]) if path.suffix.lower() == ".pts" else 0
        # The first lines may be shorter than the rest, hence the half.
        require_within_limit(claimed or path.stat().st_size * len(head) // len("".join(head)) // 2)
        rgb = _places(layout.others, COLOR_NAMES)
        if claimed and len(layout.others) == 4 and not rgb:  # PTS has the intensity first.
            rgb = list(layout.others)[1:]
        extra = rgb or ([] if any(layout.others.values()) else list(layout.others)[:6])

        file.seek(0)
        collections.deque(itertools.islice(file, layout.first_line), 0)
        separator = r"\s+" if layout.delimiter == " " else layout.delimiter
        try:
            table = pd.read_csv(
                file,
                sep=separator,
                decimal=layout.decimal,
                header=None,
                usecols=layout.axes + extra,
                dtype={**dict.fromkeys(layout.axes, np.float64), **dict.fromkeys(extra, np.float32)},
                skipinitialspace=True,
                comment="#",
                na_values=["nan(ind)", "-nan(ind)"],
            )
        except ValueError as error:
            if cell := re.search(r"to float: (.*)", str(error)):
                raise InputError(f"among its numbers stands {cell[1]}") from error
            raise

    absent = table[layout.axes].isna().to_numpy()
    if not absent[-1, 0] and absent[-1, 2]:
        raise InputError("the file is cut short: its last line lacks a coordinate")
    # A spreadsheet's empty row, or the count that begins a further scan of a PTS file.
    no_point = absent[:, 1] & absent[:, 2] & (~absent[:, 0] | (layout.delimiter != " "))
    if claimed:
        require_all_there(len(table) - no_point.sum(), claimed + int(table[layout.axes[0]][no_point].sum()))
    table = table[~no_point] if no_point.any() else table
    others = table[extra].to_numpy()
    return Cloud(table[layout.axes].to_numpy(), others if rgb else _likeliest_color(others))


def _layout(head: list[str]) -> _Layout:
    splits = {delimiter: [next(split_rows([line], delimiter)) for line in head] for delimiter in DELIMITERS}
    numeric = {
        delimiter: [tuple(place for place, cell in enumerate(row) if is_number(cell)) for row in rows]
        for delimiter, rows in splits.items()
    }
    delimiter = max(DELIMITERS, key=lambda each: sum(len(places) for places in numeric[each] if len(places) >= 3))
    patterns = collections.Counter(places for places in numeric[delimiter] if len(places) >= 3)
    if not patterns:
        raise InputError("it holds no rows of three or more numbers")
    places = patterns.most_common(1)[0][0]
    rows = [row for row, found in zip(splits[delimiter], numeric[delimiter], strict=True) if found == places]
    first_line = numeric[delimiter].index(places)
    require_ungrouped(cell for row in splits[delimiter][first_line:] for cell in row)
    if first_line and _is_spoilt_row(splits[delimiter][first_line - 1], rows[0], places):
        first_line -= 1

    names = _column_names(head[:first_line], delimiter, places)
    if not (axes := _places(names, _AXIS_NAMES)):
        places = places[_leading_numbering([[row[place] for row in rows] for place in places[:5]]) :]
        axes = [*places[:3]]
    others = {place: names.get(place, "") for place in places if place not in axes}
    decimal = decimal_mark(row[place] for row in rows for place in axes)
    if any("," in row[place] for row in rows for place in others):
        decimal = ","
    return _Layout(delimiter, decimal, first_line, axes, others)


def _is_spoilt_row(cells: list[str], usual: list[str], places: tuple[int, ...]) -> bool:
    """A row with one bad cell is no title, but pandas' header of column numbers is."""
    bad = len(cells) == len(usual) and sum(not is_number(cells[place]) for place in places) == 1
    return bad and cells[:4] != ["", "0", "1", "2"]


def _column_names(titles: list[str], delimiter: str, places: tuple[int, ...]) -> dict[int, str]:
    """From the title that names the axes. It may begin with a comment's mark, and have another delimiter."""
    titles = [line.lstrip("#/% ") for line in reversed(titles)]
    for title, each in itertools.product(titles, [delimiter, *DELIMITERS]):
        names = {place: column_name(cell) for place, cell in enumerate(split_header(title, each)) if place in places}
        if _places(names, _AXIS_NAMES):
            return names
    for cells in (split_header(title, delimiter) for title in titles if delimiter != " " and len(places) > 3):
        if len(cells) > places[-1] and all(cells[place] and not is_number(cells[place]) for place in places):
            raise InputError(f"its header ({', '.join(cells)}) does not say which columns are x, y and z")
    return {}


def _leading_numbering(columns: list[list[str]]) -> int:
    """How many columns before the position hold a point's number, or its row and column in the scanner's image."""
    rows = len(columns[0])
    whole = [all(cell.lstrip("-").isdigit() for cell in column) for column in columns]
    for count in 2, 1:  # Such numbers are distinct, which a coordinate that happens to be whole is not.
        if (
            whole[: count + 3] == [True] * count + [False] * 3
            and len(set(zip(*columns[:count], strict=True))) == rows > 3
        ):
            return count
    return int(whole[0] and len(columns) > 3 and rows > 3 and (np.diff(np.array(columns[0], float)) == 1).all())


def _places(names: dict[int, str], spellings: Sequence[tuple[str, ...]]) -> list[int]:
    """Where the columns of the first spelling that is all there stand."""
    places = {name: place for place, name in reversed(names.items())}
    return next(([places[name] for name in each] for each in spellings if set(each) <= set(places)), [])


def _claimed_count(titles: list[str]) -> int:
    return next((int(line) for line in reversed(titles) if line.strip().isdigit()), 0)


def _likeliest_color(others: np.ndarray) -> np.ndarray | None:
    """Among unnamed columns, which may also hold intensity and normals, the three that vary most alike."""
    sample = np.nan_to_num(others[:: len(others) // 5000 + 1])
    spreads = {}
    for start in range(others.shape[1] - 2):
        three = sample[:, start : start + 3]
        normals = np.allclose(np.linalg.norm(three, axis=1), 1, atol=0.01)
        if three.min() >= 0 and not normals and (three.max() <= 1 or not (three % 1).any()):
            spreads[start] = three.std(1).mean() / max(three.max(), 1)
    if not spreads:
        return None
    start = min(spreads, key=spreads.__getitem__)
    return others[:, start : start + 3]
