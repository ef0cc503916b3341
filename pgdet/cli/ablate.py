"""``pgdet ablate``"""

import argparse
import logging

from pgdet.cli.tables import print_table
from pgdet.cli.train import job_of
from pgdet.distributed import joined, rank
from pgdet.errors import InputError
from pgdet.inference.runtime import usable_device
from pgdet.training.ablation import ablate
from pgdet.training.ablation_tables import shown, write_report

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    with joined(usable_device(args.device)) as device:
        results, diverged = ablate(args.experiment, job_of(args), args.out, device, args.workers)
        if results and rank() == 0:
            for table in write_report(results, args.out):
                print_table(table.header, [list(map(shown, row)) for row in table.rows])
                print()
            _log.info("wrote %s, with its tables as CSV and its plot", args.out / "report.md")
    if diverged:
        raise InputError(f"the tables lack {', '.join(diverged)}, since a run of each diverged")
