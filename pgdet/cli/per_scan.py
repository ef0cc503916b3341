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

_Predictor = TypeVar("_Predictor")


def for_each_scan(
    args: argparse.Namespace,
    kind: type[_Predictor],
    suffix: str,
    process: Callable[[_Predictor, Path, Path | None], None],
) -> int:
    """Process each scan with its output path. A bad one is reported, and shows in the exit status returned."""
    targets = _targets(args.scans, args.out, suffix)
    predictor = load(args.weights, args.device, args.gin_file, args.gin_param)
    if not isinstance(predictor, kind):
        raise InputError(
            "these weights are for another task: `pgdet detect` takes a detector, `pgdet label` a labeller"
        )
    status = 0
    for scan, target in zip(args.scans, targets, strict=True):
        try:
            process(predictor, scan, target)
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
        targets = [out]
    elif (out.exists() or re.fullmatch(r"\.[a-zA-Z]\w{2,3}", out.suffix)) and not out.is_dir():
        raise InputError(f"--out {out}: must be a {suffix} file or a folder")
    else:
        targets = [out / f"{scan.stem}{suffix}" for scan in scans]

    # Letter case is ignored, as some file systems do.
    paths = collections.Counter(str(path.resolve()).casefold() for path in targets)
    if max(paths.values()) > 1:
        raise InputError(
            f"two scans have one name, so results would overwrite each other in {max(paths, key=paths.__getitem__)}"
        )
    for scan in scans:
        if str(scan.resolve()).casefold() in paths:
            raise InputError(f"--out {out} would overwrite the scan {scan}")
    return [*targets]
