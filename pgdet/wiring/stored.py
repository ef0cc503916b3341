"""Bindings as a weights file stores them: a mapping from key to value, both as text.

That text is untrusted. Only values are ever parsed, never statements, so it can neither import nor include.
"""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import gin
from gin import config_parser

from pgdet.errors import InputError
from pgdet.wiring import state


@contextlib.contextmanager
def recording() -> Iterator[dict[str, str]]:
    """After the block, the mapping holds every setting of the parts built in it.

    Defaults are spelt out, so a later release may change them.
    """
    bindings: dict[str, str] = {}
    with state.counting_afresh():
        yield bindings
        bindings.update({str(key): _text(value) for key, value in sorted(state.used().items())})


def is_default(key: str, text: str) -> bool:
    """Whether :func:`recording` gives this even where nothing is bound."""
    scope, selector, argument = config_parser.parse_binding_key(key)
    return bool(argument) and not scope and text == _text(state.default(selector, argument))


def bind_stored(bindings: Mapping[str, str]) -> None:
    """The reverse of :func:`recording`."""
    for key, text in bindings.items():
        scope, selector, argument = config_parser.parse_binding_key(key)
        if argument:
            _require_imported(selector)
        if "\n" in text:
            raise InputError(f"the weights' value for {key!r} is malformed")
        value = config_parser.ConfigParser(text, _ImportedParts()).parse_value()
        gin.bind_parameter(tuple(state.Key.of(scope, selector, argument)), value)


class _ImportedParts(gin.config.ParserDelegate):
    def configurable_reference(self, scoped_selector: str, evaluate: bool) -> Any:
        _require_imported(scoped_selector.rpartition("/")[2])
        return super().configurable_reference(scoped_selector, evaluate)


def _require_imported(selector: str) -> None:
    if not state.is_registered(selector):
        raise InputError(
            f"the weights need the part {selector}, which is not imported. "
            "Import its module first (on the command line: --import MODULE)"
        )


def _text(value: Any) -> str:
    if isinstance(value, gin.config.ConfigurableReference):
        if repr(value).startswith("%"):
            return repr(value)
        return "@" + "/".join([*value.scopes, value.configurable.selector]) + "()" * value.evaluate
    if isinstance(value, list | tuple):
        items = ", ".join(_text(item) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_text(name)}: {_text(item)}" for name, item in value.items()) + "}"
    if isinstance(value, float):
        return repr(value).replace("inf", "1e999")  # gin has no other spelling for it.
    return repr(value)
