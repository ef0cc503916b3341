"""From a benchmark as it is downloaded to a prepared folder."""

import copy
import dataclasses
import logging
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader, Dataset

from pgdet.datasets.layouts import RAW_LAYOUTS, existing_folder, given_hints
from pgdet.datasets.prepared import MANIFEST, Manifest, is_whole, scene_path, write_scene
from pgdet.datasets.scenes import Scenes
from pgdet.errors import InputError, describe
from pgdet.progress import with_progress

_log = logging.getLogger(__name__)


def prepare(data: str | Path, out: str | Path, workers: int = 0, **hints: Any) -> Manifest:
    """Convert the scenes that ``out`` lacks. One that cannot be read is named, and listed in the manifest."""
    folder, out = existing_folder(data), Path(out)
    layout = next((layout for layout in RAW_LAYOUTS if layout.lies_in(folder)), None)
    if layout is None:
        raise InputError(
            f"{folder}: holds neither ScanNet's scans/scene*_* nor SUN RGB-D's SUNRGBD. "
            "Exports and your own data need no preparing"
        )
    if hints.get("meta"):
        existing_folder(hints["meta"])
    raw = layout(folder, **given_hints(layout, hints))
    manifest = Manifest(raw.dataset, raw.label_version, raw.splits, unaligned=raw.unaligned)
    if (out / MANIFEST).exists():
        if str(earlier := Manifest.read(out)) != str(manifest):
            raise InputError(f"{out} holds {earlier}, not {manifest}. Choose another --out")
    elif out.exists() and (not out.is_dir() or any(out.glob("[!.]*"))):
        raise InputError(f"{out} is already there and is not prepared data. Choose another --out")
    else:
        manifest.write(out)
    for draft in out.glob("scenes/.*.part"):
        draft.unlink()

    if raw.unaligned:
        _log.warning(
            "no axisAlignment, as in ScanNet v1, so boxes follow the scan's own axes: %s", " ".join(raw.unaligned)
        )

    missing = [index for index, name in enumerate(raw.names) if not is_whole(out, name)]
    outcomes = DataLoader(_Conversions(raw, out), None, sampler=missing, num_workers=workers, collate_fn=copy.copy)
    for index, outcome in zip(missing, with_progress(outcomes, "preparing"), strict=True):
        if isinstance(outcome, OSError):
            raise outcome
        if outcome:
            _log.warning("could not read scene %s: %s", raw.names[index], outcome)
            scene_path(out, raw.names[index]).unlink(missing_ok=True)  # a damaged one
            manifest.unreadable[raw.names[index]] = outcome
    manifest.scenes = sorted(path.stem for path in out.glob(scene_path(Path(), "[!.]*").as_posix()))
    manifest.write(out)
    return manifest


@dataclasses.dataclass
class _Conversions(Dataset[str | OSError]):
    """Each item converts a scene, and is why it could not be read, or the error that stops all writing, or empty."""

    raw: Scenes
    out: Path

    def __getitem__(self, index: int) -> str | OSError:
        try:
            scene = self.raw[index]
        except (InputError, OSError) as error:
            return describe(error)
        try:
            write_scene(self.out, scene)
        except OSError as error:
            return error
        return ""
