"""``pgdet train``"""

import argparse
import logging

from pgdet.cli.arguments import data_hints
from pgdet.errors import InputError
from pgdet.training.run import train
from pgdet.wiring import Overrides

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    if not args.gin_file:
        raise InputError("name a model and its data, as in --gin_file models/votenet.gin --gin_file data/scannet.gin")
    overrides = Overrides(args.gin_file, args.gin_param)
    weights = train(
        overrides, args.data, args.out, args.split, args.seed, args.device, args.workers, **data_hints(args)
    )
    _log.info("wrote %s", weights)
