"""Pickles of plain data and NumPy arrays. Whatever else one names is refused, so none runs code."""

import collections
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pgdet.errors import InputError
from pgdet.io.files import reading


def read_pickles(path: Path, count: int = 1) -> list[Any]:
    """The first ``count`` objects of the file, which may stem from Python 2."""
    with reading(path, "a pickle"), path.open("rb") as file:
        return [_DataUnpickler(file, encoding="latin1").load() for _ in range(count)]


def _plain_dtype(name: Any, *flags: Any) -> np.dtype:
    dtype = np.dtype(name, copy=True)
    if dtype.kind not in "biufSU":  # An array of objects would take pointers from the file.
        raise InputError(f"it holds an array of {dtype}, and only numbers and text are read")
    return dtype


def _bytes(content: str | bytes, encoding: str = "latin1") -> bytes:
    return content.encode("latin1") if isinstance(content, str) else content


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _plain_dtype,
    "numpy.ndarray": lambda: None,  # only ever handed to `_reconstruct`
    "numpy.core.multiarray._reconstruct": lambda *placeholder: np.empty(0),
    "numpy.core.multiarray.scalar": lambda dtype, content: np.frombuffer(_bytes(content), _plain_dtype(dtype))[0],
    "numpy.core.numeric._frombuffer": lambda content, dtype, shape, order: np.frombuffer(
        content, _plain_dtype(dtype)
    ).reshape(shape, order=order),
    "collections.OrderedDict": collections.OrderedDict,
    "_codecs.encode": _bytes,
    "__builtin__.bytes": lambda: b"",
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in = _STAND_INS.get(f"{module}.{name}".replace("numpy._core", "numpy.core"))
        if stand_in is None:
            raise InputError(f"it asks for {module}.{name}, and opening a data set never runs its code")
        return lambda *args: stand_in(*args)  # A pickle can set attributes on what it is given.
