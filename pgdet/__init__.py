"""Object detection in indoor 3D scans.

Everything is imported on first use, so that ``pgdet --help`` does not wait for torch.
"""

import importlib
import importlib.util
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgdet.errors import InputError

if TYPE_CHECKING:
    from pgdet.inference import load

# On a busy machine, OpenMP's idle threads would spin for longer than the work takes. Importing torch reads this.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")

__version__ = "0.2.1"
__all__ = ["BUNDLED_WEIGHTS", "InputError", "load"]

BUNDLED_WEIGHTS = Path(__file__).with_name("bundled.safetensors")


def __getattr__(name: str) -> Any:
    if name == "load":
        return importlib.import_module("pgdet.inference").load
    if not name.startswith("_") and importlib.util.find_spec(f"pgdet.{name}"):
        return importlib.import_module(f"pgdet.{name}")
    raise AttributeError(f"module 'pgdet' has no attribute {name!r}")
