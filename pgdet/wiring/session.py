"""Building parts under a configuration."""

import contextlib
import dataclasses
import difflib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import gin
from gin import config_parser

from pgdet.errors import InputError
from pgdet.wiring import state
from pgdet.wiring.stored import bind_stored

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the gin files as pgdet/configs. In a checkout they lie beside the package.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "gin"
gin.add_config_file_search_path(str(SHIPPED))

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


@contextlib.contextmanager
def configured(overrides: Overrides, stored: Mapping[str, str] | None = None) -> Iterator[None]:
    """Bind ``stored`` and then the overrides, for the parts that the block builds.

    The caller's own gin state is neither read nor changed. Whatever goes wrong is an :class:`InputError`,
    and so is a binding of the user's that no part has used by the end of the block.
    """
    paths = [_locate(file) for file in overrides.files]
    with state.set_aside([*(path.parent for path in paths), SHIPPED]), _as_input_error():
        bind_stored(stored or {})
        users_keys = []
        for path in paths:
            text = path.read_text(encoding="utf-8-sig")
            with _as_input_error(f"{path}: "):
                keys = _parse(text)
            users_keys += [] if path.resolve().is_relative_to(SHIPPED) else keys
        for param in overrides.params:
            with _as_input_error(f"--gin_param {param!r}: "):
                users_keys += _parse(param)
        _require_macros()
        yield
        _require_effect(users_keys)


def _locate(file: str | Path) -> Path:
    for path in Path(file), SHIPPED / file:
        if path.is_file():
            return path
    shipped = [path.relative_to(SHIPPED).as_posix() for path in SHIPPED.glob("*/*.gin")]
    raise InputError(f"{file}: no such gin file{_suggestion(str(file), shipped)}")


def _parse(text: str) -> list[state.Key]:
    """Bind the text. Returns the keys that it sets itself, not through an include."""
    gin.parse_config(text)
    statements = config_parser.ConfigParser(text, gin.config.ParserDelegate())
    return [state.Key.of(*line[:3]) for line in statements if isinstance(line, config_parser.BindingStatement)]


def _require_macros() -> None:
    bound = state.bindings()
    for reference in gin.config.iterate_references(list(bound.values())):
        scope, selector = reference.config_key
        if selector == "gin.macro" and state.Key(scope, selector, "value") not in bound:
            raise InputError(
                f"the macro %{scope} is not set. A model needs a data file too, such as --gin_file data/scannet.gin"
            )


def _require_effect(keys: list[state.Key]) -> None:
    used = state.used()
    for key in keys:
        if key not in used:
            hint = _suggestion(_short(key), [_short(other) for other in used])
            raise InputError(f"the binding of {_short(key)} has no effect: nothing that is built here reads it{hint}")


def _short(key: state.Key) -> str:
    return str(key._replace(selector=key.selector.removeprefix("pgdet.")))


def _suggestion(name: str, known: list[str]) -> str:
    return "".join(f". Did you mean {match}?" for match in difflib.get_close_matches(name, known, 1, 0.7))


@contextlib.contextmanager
def _as_input_error(prefix: str = "") -> Iterator[None]:
    """gin passes on whatever a bad value raises, followed by a line for each part on the way."""
    try:
        yield
    except Exception as error:
        message = str(error).strip().partition("\n")[0] or type(error).__name__
        if place := re.search(r"In call to configurable '(\w+)' \(.*?\)( in scope '.*?')?$", str(error), re.M):
            message += f" (while building {place[1]}{place[2] or ''})"
        elif place := re.search(r'In (?:file "(.*)",|bindings string) line (\d+)\n\s*(?!include)\S', str(error)):
            message += f" ({place[1] + ', ' if place[1] else ''}line {place[2]})" * (not prefix.startswith("--"))
        raise InputError(prefix + message) from error
