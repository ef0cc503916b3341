"""``pgdet label``"""

import argparse
import logging
from pathlib import Path

from pgdet.cli.per_scan import for_each_scan
from pgdet.inference import PointPredictor
from pgdet.io.colored_ply import write_labelled_ply
from pgdet.view import Picture

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> int:
    def label(predictor: PointPredictor, scan: Path, target: Path | None) -> Picture:
        assert target is not None  # --out is required.
        cloud = predictor(scan, args.up, args.unit, args.seed)
        write_labelled_ply(target, cloud.pos.numpy(), cloud.labels.numpy(), cloud.class_names)
        _log.info("%s: %d points labelled in %s; %s", scan, len(cloud.pos), target, cloud.frame)
        return cloud.picture

    return for_each_scan(args, PointPredictor, ".ply", label)
