"""``pgdet detect``"""

import argparse
import collections
import logging
import math
from pathlib import Path

from pgdet.cli.entry import report
from pgdet.cli.tables import figures, print_table
from pgdet.errors import InputError
from pgdet.inference import Detections, load
from pgdet.io.files import write_json

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> int:
    targets = _targets(args.scans, args.out)
    predictor = load(args.weights, args.device, args.gin_file, args.gin_param)
    status = 0
    for scan, target in zip(args.scans, targets, strict=True):
        try:
            found = predictor(scan, args.min_score, args.up, args.unit, args.seed)
        except (InputError, OSError) as error:
            if args.traceback:
                raise
            report(error)
            status = 1
            continue
        frame = f"{found.up} up{' (assumed)' * (not args.up)}, in {found.unit}{' (assumed)' * (not args.unit)}"
        _log.info("%s: %d object%s; %s", scan, len(found), "s" * (len(found) != 1), frame)
        if target is not None:
            write_json(target, {"scan": str(scan), "up": found.up, "unit": found.unit, "detections": found.records()})
        elif len(found):
            print_table(["object", "score", "centre", "size", "yaw"], detection_rows(found))
    return status


def detection_rows(found: Detections) -> list[list[str]]:
    return [
        [
            record["label"],
            f"{record['score']:.2f}",
            figures(record["center"]),
            figures(record["size"], " x"),
            f"{math.degrees(yaw):.0f}",
        ]
        for record, yaw in zip(found.records(), found.boxes[:, 6].tolist(), strict=True)
    ]


def _targets(scans: list[Path], out: Path | None) -> list[Path | None]:
    if out is None:
        return [None] * len(scans)
    if out.suffix.lower() == ".json" and not out.is_dir():
        if len(scans) > 1:
            raise InputError(f"--out {out}: several scans need a folder")
        return [out]
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out}: must be a .json file or a folder")
    # Letter case is ignored, as some file systems do.
    ((stem, count),) = collections.Counter(scan.stem.casefold() for scan in scans).most_common(1)
    if count > 1:
        raise InputError(f"{count} scans are named {stem}, so their results would overwrite each other")
    return [out / f"{scan.stem}.json" for scan in scans]
