"""All that touches gin's private state."""

import contextlib
import functools
import inspect
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gin
from gin import config as internals

_LOCK = threading.RLock()


class Key(NamedTuple):
    """What a binding sets. A macro is the ``value`` of ``gin.macro`` in the scope of its name."""

    scope: str
    selector: str
    argument: str

    @classmethod
    def of(cls, scope: str, selector: str, argument: str) -> "Key":
        """The key of a parsed statement, with its selector completed."""
        if not argument:
            return cls(f"{scope}/{selector}".lstrip("/"), "gin.macro", "value")
        return cls(scope, internals.ParsedBindingKey.parse((scope, selector, argument)).complete_selector, argument)

    def __str__(self) -> str:
        if self.selector == "gin.macro":
            return self.scope
        return f"{self.scope}/{self.selector}.{self.argument}".lstrip("/")


@contextlib.contextmanager
def set_aside(search_path: list[Path]) -> Iterator[None]:
    """Give the block an empty gin configuration, and put the caller's back afterwards."""
    fresh = {
        "_CONFIG": {},
        "_OPERATIVE_CONFIG": {},
        "_IMPORTS": set(),
        "_SINGLETONS": {},
        "_CONFIG_IS_LOCKED": False,
        "_LOCATION_PREFIXES": ["", *map(str, search_path)],
        # gin's second reader, for files in packages, logs an error for each place where a file is not.
        "_FILE_READERS": [(functools.partial(open, encoding="utf-8-sig"), os.path.isfile)],
    }
    with _LOCK, gin.config_scope(None):
        callers = {name: getattr(internals, name) for name in fresh}
        vars(internals).update(fresh)
        try:
            yield
        finally:
            vars(internals).update(callers)


@contextlib.contextmanager
def counting_afresh() -> Iterator[None]:
    """Within the block, :func:`used` knows only the block's own calls."""
    earlier, internals._OPERATIVE_CONFIG = internals._OPERATIVE_CONFIG, {}
    try:
        yield
    finally:
        for owner, values in earlier.items():
            internals._OPERATIVE_CONFIG.setdefault(owner, {}).update(values)


def is_registered(selector: str) -> bool:
    return bool(internals._REGISTRY.matching_selectors(selector))


def default(selector: str, argument: str) -> Any:
    """That of a part's argument, or ``inspect.Parameter.empty``."""
    parameter = inspect.signature(internals._REGISTRY[selector].wrapped).parameters.get(argument)
    return inspect.Parameter.empty if parameter is None else parameter.default


def bindings() -> dict[Key, Any]:
    """All that is bound now."""
    return _flat(internals._CONFIG)


def used() -> dict[Key, Any]:
    """The values that parts have been called with so far, each under the binding that supplied it.

    A default stands under its unscoped key.
    """
    bound, values = bindings(), {}
    for key, value in _flat(internals._OPERATIVE_CONFIG).items():
        while key.scope and key not in bound:
            key = key._replace(scope=key.scope.rpartition("/")[0])
        values[key] = value
    return values


def _flat(config: dict[tuple[str, str], dict[str, Any]]) -> dict[Key, Any]:
    return {Key(*owner, name): value for owner, values in config.items() for name, value in values.items()}


def scopes() -> set[str]:
    """The scopes and macros that have been used, or that a binding refers to."""
    references = gin.config.iterate_references(list(bindings().values()))
    return {scope for scope, _ in [*internals._OPERATIVE_CONFIG, *(each.config_key for each in references)]}
