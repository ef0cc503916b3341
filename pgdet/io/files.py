"""What every reader and writer shares."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pgdet.errors import InputError


@contextlib.contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Name the file in any error. Parsers raise all sorts of things on a damaged one."""
    if not path.is_file():
        raise InputError(f"{path}: {'is a folder, not a file' if path.is_dir() else 'no such file'}")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    except PermissionError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not {kind}, or its text is not UTF-8. Save it as UTF-8") from error
    except Exception as error:
        cause = str(error).partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise InputError(f"{path}: cut short, damaged or not {kind} ({cause})") from error


def read_array(path: Path, *names: str) -> np.ndarray:
    with reading(path, "a NumPy file of numbers"):
        return np.array(load_array(path, *names))


def load_array(path: Path, *names: str) -> np.ndarray:
    """The array of an NPY file, mapped. Of an NPZ file, the first of ``names`` that it has, or else its only one."""
    content = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(content, np.ndarray):
        return content
    with content:
        named = [name for name in names if name in content]
        if not named and len(content) != 1:
            wanted = f"just one, or one named {' or '.join(names)}" if names else "just one"
            raise InputError(f"holds the arrays [{', '.join(content)}], but there must be {wanted}")
        return content[(named or content.files)[0]]


def write_whole(path: Path, content: bytes) -> None:
    """Write the file completely or not at all, making its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read_json(path: Path, kind: str, **options: Any) -> Any:
    with reading(path, kind):
        return json.loads(path.read_bytes(), **options)


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    write_whole(path, (json.dumps(content, allow_nan=False, indent=indent) + "\n").encode())
