"""``pgdet detect``"""

import argparse
import logging
import math
from pathlib import Path

from pgdet.cli.per_scan import for_each_scan
from pgdet.cli.tables import figures, print_table
from pgdet.errors import InputError
from pgdet.inference import Detections, Predictor
from pgdet.io.files import write_json
from pgdet.io.labelcloud import holds_labels, write_labelcloud
from pgdet.view import Picture

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> int:
    def detect(predictor: Predictor, scan: Path, target: Path | None) -> Picture:
        if target is not None and holds_labels(target):
            raise InputError(f"{target}: holds labels, which may have been corrected. Remove it to detect again")
        found = predictor(scan, args.min_score, args.up, args.unit, args.seed)
        if target is not None and args.format == "labelcloud":
            write_labelcloud(target, scan, found.records(), found.class_names)
        elif target is not None:
            write_json(target, {"scan": str(scan), "up": found.up, "unit": found.unit, "detections": found.records()})
        _log.info("%s: %d object%s; %s", scan, len(found), "s" * (len(found) != 1), found.frame)
        if target is None and len(found):
            print_table(["object", "score", "centre", "size", "yaw"], detection_rows(found))
        return found.picture

    if args.format != "pgdet" and args.out is None:
        raise InputError(f"--format {args.format} needs --out")
    return for_each_scan(args, Predictor, ".json", detect)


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
