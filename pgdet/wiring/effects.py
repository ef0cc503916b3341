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
    """The user's bindings. The more general their source, the less is asked of them."""

    def __init__(self) -> None:
        self.params: list[state.Key] = []  # must make a difference
        self.in_files: list[state.Key] = []  # must be taken by a part
        self.included: list[state.Key] = []  # may be moot after a swap, but their scope or macro must exist
        self.unread: list[str] = []

    @classmethod
    def watch(cls) -> "Effects":
        _current.set(cls())
        return _current.get()

    def note_param(self, text: str) -> None:
        self.params += [state.Key.of(*line[:3]) for line in _statements(text) if isinstance(line, BindingStatement)]

    def note_file(self, path: Path, folders: Sequence[Path], included: bool = False) -> None:
        for line in () if path.resolve().is_relative_to(SHIPPED) else _statements(path.read_text("utf-8-sig")):
            if isinstance(line, BindingStatement):
                (self.included if included else self.in_files).append(state.Key.of(*line[:3]))
            elif isinstance(line, IncludeStatement):
                self.note_file(locate(line.filename, folders), folders, included=True)

    def check(self) -> None:
        used = state.used()
        scopes = {"", *state.used_scopes()}
        moot = [key for key in self.params + self.in_files if key not in used]
        moot += [key for key in self.included if key.scope not in scopes]
        moot += [
            key for key in self.params if any(re.fullmatch(p, _short(key._replace(scope=""))) for p in self.unread)
        ]
        for key in moot:
            hint = "" if key in used else suggestion(_short(key), [_short(other) for other in used])
            raise InputError(f"the binding of {_short(key)} has no effect: nothing that runs here reads it{hint}")


def _statements(text: str) -> Iterator[Any]:
    return iter(ConfigParser(text, gin.config.ParserDelegate()))


def _short(key: state.Key) -> str:
    return str(key._replace(selector=key.selector.removeprefix("pgdet.")))
