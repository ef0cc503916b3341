"""The error that users can mend themselves."""

from numbers import Integral, Real


class InputError(ValueError):
    """A file, an array or a setting cannot be used. The message says which, and why."""


class DivergedError(InputError):
    """Training has led to NaN or infinity."""


def describe(error: Exception) -> str:
    """One line, without the number that the system gives its errors."""
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


def require_positive(owner: str, **settings: float) -> None:
    """Refuse, by name, any of the settings that is not a number above zero."""
    for name, value in settings.items():
        if not isinstance(value, Real) or not value > 0:
            raise InputError(f"{owner}.{name} must be a number above 0, not {value!r}")


def require_count(owner: str, least: int = 1, **settings: int) -> None:
    """Refuse, by name, any of the settings that is not a whole number from ``least`` up."""
    for name, value in settings.items():
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{owner}.{name} must be a whole number of at least {least}, not {value!r}")


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Refuse a value that is not among the choices."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def require_share(owner: str, **settings: float) -> None:
    """Refuse, by name, any of the settings that is not a number from 0 to 1."""
    for name, value in settings.items():
        if not isinstance(value, Real) or not 0 <= value <= 1:
            raise InputError(f"{owner}.{name} must be a number from 0 to 1, not {value!r}")
