"""Cells of text tables, as people and spreadsheets write them."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pgdet.errors import InputError
from pgdet.io.files import reading

ENCODING = "utf-8-sig"
DELIMITERS = (";", "\t", ",", "|", " ")

_NUMBER = re.compile(r"[-+]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|nan(\(\w+\))?|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_THOUSANDS = re.compile(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """The cells of each line. The delimiter ``" "`` stands for any white space."""
    if delimiter == " ":
        lines = (" ".join(line.split()) for line in lines)
    return ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def split_header(line: str, delimiter: str) -> list[str]:
    """As one of :func:`split_rows`, but a unit in brackets stays with its column's name."""
    return next(split_rows([re.sub(r" +(?=[(\[])", "", line)], delimiter))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def require_ungrouped(cells: Iterable[str]) -> None:
    for cell in cells:
        if not is_number(cell) and _WITH_THOUSANDS.fullmatch(cell):
            raise InputError(f"it has the number {cell}. Save it without a thousands separator")


def column_name(cell: str) -> str:
    """A header's cell in lower case, without its unit, and with only its letters and digits."""
    return re.sub(r"[(\[].*|[ _/-](m|cm|mm|ft)$|(deg|degrees|rad|radians)$|[^a-z0-9]", "", cell.lower().strip())


def decimal_mark(numbers: Iterable[str]) -> str:
    """The point or the comma. Refuses numbers in which it may as well group thousands."""
    numbers = list(numbers)
    marked = {mark: [cell for cell in numbers if mark in cell] for mark in ".,"}
    if marked["."] and marked[","]:
        raise InputError(f"it has both {marked['.'][0]} and {marked[','][0]}. Save it with one decimal mark")
    mark = "," if marked[","] else "."
    plain = any(re.fullmatch(r"[-+]?\d{2,3}", cell) for cell in numbers)
    if plain and marked[mark] and all(map(_GROUPED.fullmatch, marked[mark])):
        raise InputError(f"{marked[mark][0]} may be a fraction or thousands. Save it without a thousands separator")
    return mark


def read_names(path: Path) -> list[str]:
    """The distinct lines of a list, sorted."""
    with reading(path, "a list of names"):
        return sorted({line.strip() for line in path.read_text(encoding=ENCODING).splitlines()} - {""})
