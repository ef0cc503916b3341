"""gin accepts bindings that nothing reads. A user's must take effect."""

import contextvars
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gin
from gin.config_parser import BindingStatement, ConfigParser, IncludeStatement

from pgdet.errors import InputError
from pgdet.wiring import state
from pgdet.wiring.files import SHIPPED, locate, suggestion

_current: contextvars.ContextVar["Effects"] = contextvars.ContextVar("effects")


def unread(pattern: str) -> None:
    """Declare that the settings whose ``Part.argument`` matches are taken by their parts but make no difference."""
    if (effects := _current.get(None)) is not None:
        effects.unread.append(pattern)


class Effects:
    """The user's bindings, checked against what was built."""

    def __init__(self) -> None:
        self.params: list[state.Key] = []
        self.files: list[tuple[Path, list[state.Key], bool]] = []  # each with its own keys, and whether it is included
        self.unread: list[str] = []

    @classmethod
    def watch(cls) -> "Effects":
        _current.set(cls())
        return _current.get()

    def note_param(self, text: str) -> None:
        self.params += _keys(text)

    def note_file(self, path: Path, folders: Sequence[Path], included: bool = False) -> None:
        if not path.resolve().is_relative_to(SHIPPED):
            text = path.read_text("utf-8-sig")
            self.files.append((path, _keys(text), included))
            for line in _statements(text):
                if isinstance(line, IncludeStatement):
                    self.note_file(locate(line.filename, folders), folders, included=True)

    def check(self) -> None:
        used, scopes = state.used(), {"", *state.scopes()}

        def refuse(key: state.Key, source: str = "") -> None:
            hint = "" if key in used else suggestion(_short(key), [_short(other) for other in used])
            raise InputError(
                f"{source}the binding of {_short(key)} has no effect: nothing that runs here reads it{hint}"
            )

        for key in self.params:
            if key not in used or any(re.fullmatch(pattern, _short(key._replace(scope=""))) for pattern in self.unread):
                refuse(key)
            stronger = [other for other in used if not key.scope and other[1:] == key[1:] and other not in self.params]
            if stronger:
                raise InputError(
                    f"the binding of {_short(key)} has no effect on {', '.join(map(_short, stronger))}: bind those"
                )
        for path, keys, included in self.files:
            # A file that something builds on may set parts that were swapped out. A misspelt scope is still an error.
            is_base = included or not set(keys).isdisjoint(self.params)
            for key in keys:
                if key.scope not in scopes if is_base else key not in used:
                    refuse(key, f"{path}: ")


def _keys(text: str) -> list[state.Key]:
    return [state.Key.of(*line[:3]) for line in _statements(text) if isinstance(line, BindingStatement)]


def _statements(text: str) -> Iterator[Any]:
    return iter(ConfigParser(text, gin.config.ParserDelegate()))


def _short(key: state.Key) -> str:
    return str(key._replace(selector=key.selector.removeprefix("pgdet.")))
