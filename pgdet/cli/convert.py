"""``pgdet import``"""

import argparse
import logging

from pgdet.inference import import_checkpoint
from pgdet.io import write_weights
from pgdet.wiring import Overrides

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    overrides = Overrides(args.gin_file, args.gin_param)
    weights = import_checkpoint(args.checkpoint, args.mean_sizes, args.heading, overrides)
    write_weights(args.out, weights)
    _log.info("wrote %s: %s, %d classes", args.out, weights.origin, len(weights.classes))
