"""Progress bars, on standard error and only where a person is watching."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

_Item = TypeVar("_Item")


def with_progress(items: Iterable[_Item], doing: str, total: int | None = None) -> Iterable[_Item]:
    if not sys.stderr.isatty():
        return items
    return track(items, doing, total, console=Console(stderr=True), transient=True)
