"""``pgdet prepare``"""

import argparse
import logging

from pgdet.datasets.preparing import prepare
from pgdet.errors import InputError

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    manifest = prepare(args.data, args.out, args.workers, meta=args.meta, labels=args.labels)
    present = set(manifest.scenes or ())
    splits = [f"{len(present & set(listed))} of {len(listed)} for {split}" for split, listed in manifest.splits.items()]
    _log.info("%s holds %s: %d scenes, %s", args.out, manifest, len(present), " and ".join(splits) or "with no split")
    if manifest.unreadable:
        raise InputError(f"{len(manifest.unreadable)} scenes could not be read. Mend them, and run this again")
