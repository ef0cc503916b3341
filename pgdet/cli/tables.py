"""Results on standard output."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is a name, and the others are figures. No cell is read as markup."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, title in enumerate(header):
        table.add_column(Text(title), justify="right" if column else "left")
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=160).print(table)


def figures(values: Iterable[float], separator: str = " ") -> str:
    return separator.join(f"{value:5.2f}" for value in values)
