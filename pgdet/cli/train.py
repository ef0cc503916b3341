"""``pgdet train``"""

import argparse
import dataclasses
import logging

from pgdet.cli.arguments import data_hints
from pgdet.distributed import joined
from pgdet.errors import InputError
from pgdet.inference.runtime import usable_device
from pgdet.training.job import Job
from pgdet.training.record import RunRecord
from pgdet.training.run import train
from pgdet.training.run_folder import RunFolder
from pgdet.wiring import Overrides

_log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    folder = RunFolder(args.out)
    with joined(usable_device(args.device)) as device:
        earlier = RunRecord.read(folder.record).job() if args.resume and folder.record.exists() else None
        train(job_of(args, earlier), args.out, device, args.workers, args.resume)
    _log.info("%s is trained", folder.weights)


def job_of(args: argparse.Namespace, earlier: Job | None = None) -> Job:
    """What the arguments leave open is as in the earlier job."""
    if earlier is None and args.data is None:
        raise InputError(f"{args.out} holds no run to resume" if args.resume else "name the data with --data")
    job = earlier or Job(Overrides(), args.data)
    given = {name: getattr(args, name, None) for name in ("data", "split", "seed", "weights")}
    return dataclasses.replace(
        job,
        overrides=Overrides(args.gin_file, args.gin_param),
        settings=None if args.gin_file else job.settings,
        hints={name: value or job.hints.get(name) for name, value in data_hints(args).items()},
        **{name: value for name, value in given.items() if value is not None},
    )
