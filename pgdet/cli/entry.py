"""Runs a command, and turns what users can mend into one line."""

import atexit
import gc
import importlib
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pgdet.cli.arguments import build_parser
from pgdet.errors import InputError, describe

_SHORTAGES = {
    "DataLoader worker": "a worker process was killed, perhaps for lack of memory. Try fewer --workers",
    "CUDA out of memory": "the GPU is out of memory. In training, raise Recipe.accumulate; else try --device cpu",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    args = build_parser().parse_args(argv)
    warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")  # Importing PyG sets it off.
    warnings.filterwarnings("ignore", "The usage of `scatter")  # PyG's advice to compile torch-scatter
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' class names may be beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("pgdet")
    logger.addHandler(handler := _StandardError())
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)  # as torchrun sets it
    try:
        for module in getattr(args, "imports", ()):
            _import_parts(module)
        return _command(args.module).run(args) or 0
    except (InputError, OSError) as error:
        if args.traceback:
            raise
        report(error)
        return 1
    except RuntimeError as error:
        advice = next((text for start, text in _SHORTAGES.items() if str(error).startswith(start)), None)
        if args.traceback or advice is None:
            raise
        report(InputError(advice))
        return 1
    except KeyboardInterrupt:
        print("pgdet: interrupted", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)


def _command(name: str) -> Any:
    """Imported only now, so that --help does not wait for torch. Its modules are not searched for garbage until exit,
    which saves a quarter of a second."""
    if "torch" in sys.modules:
        return importlib.import_module(f"pgdet.cli.{name}")
    gc.disable()
    try:
        return importlib.import_module(f"pgdet.cli.{name}")
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)  # Else Triton's bindings outlive Python, and report themselves as leaks.


def report(error: Exception) -> None:
    print(f"pgdet: error: {describe(error)}", file=sys.stderr)


class _StandardError(logging.Handler):
    """Looks the stream up for each message, since progress bars replace it while they run."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def _import_parts(module: str) -> None:
    """Import a module by its name, also from the current folder, or by the path of its file."""
    path = Path(module)
    sys.path.append(str((path.parent if path.suffix == ".py" else Path()).resolve()))
    try:
        imported = importlib.import_module(path.stem if path.suffix == ".py" else module)
    except Exception as error:
        raise InputError(f"--import {module}: {type(error).__name__}: {error}") from error
    if path.suffix == ".py" and not path.samefile(getattr(imported, "__file__", None) or sys.executable):
        raise InputError(f"--import {module}: another module is named {path.stem} already. Rename the file")
