"""Where gin files are."""

import difflib
from collections.abc import Sequence
from pathlib import Path

import gin

from pgdet.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the gin files as pgdet/configs. In a checkout they lie beside the package.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "gin"
gin.add_config_file_search_path(str(SHIPPED))


def locate(file: str | Path, folders: Sequence[Path] = (SHIPPED,)) -> Path:
    for folder in Path(), *folders:
        if (folder / file).is_file():
            return folder / file
    shipped = [path.relative_to(SHIPPED).as_posix() for path in SHIPPED.glob("*/*.gin")]
    raise InputError(f"{file}: no such gin file{suggestion(str(file), shipped)}")


def suggestion(name: str, known: list[str]) -> str:
    return "".join(f". Did you mean {match}?" for match in difflib.get_close_matches(name, known, 1, 0.7))
