"""What the commands that go through a user's scans share."""

import argparse
import collections
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pgdet.cli.entry import report
from pgdet.errors import InputError
from pgdet.inference import load
from pgdet.view import Picture

_Predictor = TypeVar("_Predictor")


def for_each_scan(
    args: argparse.Namespace,
    kind: type[_Predictor],
    suffix: str,
    process: Callable[[_Predictor, Path, Path | None], Picture],
) -> int:
    """Process each scan with its output path, into a picture. A bad one is reported, and shows in the status."""
    targets = _targets(args.scans, args.out, suffix)
    if args.view and len(args.scans) > 1:
        raise InputError("--view draws one scan")
    _require_apart(args.scans, [path for path in (*targets, args.view) if path])
    predictor = load(args.weights, args.device, args.gin_file, args.gin_param)
    if not isinstance(predictor, kind):
        raise InputError(
            "these weights are for another task: `pgdet detect` takes a detector, `pgdet label` a labeller"
        )
    status = 0
    for scan, target in zip(args.scans, targets, strict=True):
        try:
            picture = process(predictor, scan, target)
            if args.view:
                picture.save(args.view)
        except (InputError, OSError) as error:
            if args.traceback:
                raise
            report(error)
            status = 1
    return status


def _targets(scans: list[Path], out: Path | None, suffix: str) -> list[Path | None]:
    if out is None:
        return [None] * len(scans)
    if out.suffix.lower() == suffix and not out.is_dir():
        if len(scans) > 1:
            raise InputError(f"--out {out}: several scans need a folder")
        targets: list[Path | None] = [out]
    elif (out.exists() or re.fullmatch(r"\.[a-zA-Z]\w{2,3}", out.suffix)) and not out.is_dir():
        raise InputError(f"--out {out}: must be a {suffix} file or a folder")
    else:
        targets = [out / f"{scan.stem}{suffix}" for scan in scans]
    return targets


def _require_apart(scans: list[Path], targets: list[Path]) -> None:
    """Letter case is ignored, as some file systems do."""
    paths = collections.Counter(str(path.resolve()).casefold() for path in targets)
    if max(paths.values(), default=0) > 1:
        raise InputError(
            f"two results have one name, and would overwrite each other in {max(paths, key=paths.__getitem__)}"
        )
    for scan in scans:
        if str(scan.resolve()).casefold() in paths:
            raise InputError(f"a result would overwrite the scan {scan}")
