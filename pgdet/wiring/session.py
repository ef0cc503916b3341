"""Building parts under a configuration."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import gin

from pgdet.errors import InputError
from pgdet.wiring import state
from pgdet.wiring.effects import Effects
from pgdet.wiring.files import SHIPPED, locate
from pgdet.wiring.stored import bind_stored

_Part = TypeVar("_Part")


def part(*supplied: str) -> Callable[[_Part], _Part]:
    """Register one of pgdet's classes with gin. The ``supplied`` arguments come from its owner, not from gin.

    The name is ``pgdet.<class>`` whatever the folder, so moving a file breaks no stored weights.
    """
    return gin.configurable(module="pgdet", denylist=list(supplied) or None)


def register_layer(layer: type, *supplied: str) -> None:
    """As :func:`part`, but the class itself is left alone: only references in bindings are configured."""
    gin.external_configurable(layer, module="pgdet", denylist=list(supplied))


@dataclasses.dataclass(frozen=True)
class Overrides:
    """Gin files, by path or by a shipped name such as ``models/votenet.gin``, and then single bindings."""

    files: Sequence[str | Path] = ()
    params: Sequence[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.files, str | Path) or isinstance(self.params, str):
            raise InputError("gin files and parameters must be given as lists")


@contextlib.contextmanager
def configured(overrides: Overrides, stored: Mapping[str, str] | None = None) -> Iterator[None]:
    """Bind ``stored`` and then the overrides, for the parts that the block builds.

    The caller's own gin state is neither read nor changed. Whatever goes wrong is an :class:`InputError`,
    and so is a binding of the user's that no part has used by the end of the block.
    """
    with _parsed(overrides, stored or {}) as effects:
        _require_macros()
        yield
        effects.check()


def binds_any(overrides: Overrides, *settings: str) -> bool:
    """Whether the overrides set one of these of pgdet's parts, each as ``Part.argument``."""
    with _parsed(overrides, {}):
        return any(str(key).removeprefix("pgdet.") in settings for key in state.bindings())


@contextlib.contextmanager
def _parsed(overrides: Overrides, stored: Mapping[str, str]) -> Iterator[Effects]:
    paths = [locate(file) for file in overrides.files]
    folders = [*(path.parent for path in paths), SHIPPED]
    with state.set_aside(folders), _as_input_error():
        bind_stored(stored)
        effects = Effects.watch()
        for path in paths:
            with _as_input_error(f"{path}: "):
                gin.parse_config(path.read_text(encoding="utf-8-sig"))
                effects.note_file(path, folders)
        for param in overrides.params:
            with _as_input_error(f"--gin_param {param!r}: "):
                gin.parse_config(param)
                effects.note_param(param)
        yield effects


def _require_macros() -> None:
    bound = state.bindings()
    for reference in gin.config.iterate_references(list(bound.values())):
        scope, selector = reference.config_key
        if selector == "gin.macro" and state.Key(scope, selector, "value") not in bound:
            raise InputError(
                f"the macro %{scope} is not set. A model needs a data file too, such as --gin_file data/scannet.gin"
            )


@contextlib.contextmanager
def _as_input_error(prefix: str = "") -> Iterator[None]:
    """gin passes on whatever a bad value raises, followed by a line for each part on the way."""
    try:
        yield
    except Exception as error:
        message = str(error).strip().partition("\n")[0] or type(error).__name__
        if message.startswith("malformed node"):
            message = "cannot read the value. Text needs quotes, a part an @ and a macro a %"
        if place := re.search(r"In call to configurable '(\w+)' \(.*?\)( in scope '.*?')?$", str(error), re.M):
            message += f" (while building {place[1]}{place[2] or ''})"
        elif place := re.search(r'In (?:file "(.*)",|bindings string) line (\d+)\n\s*(?!include)\S', str(error)):
            message += f" ({place[1] + ', ' if place[1] else ''}line {place[2]})" * (not prefix.startswith("--"))
        raise InputError(prefix + message) from error
