"""Trains once undisturbed, and once through 20 kills. Each attempt is a fork, which spares it the imports.

python -m tests.training.kill_and_resume FOLDER
"""

import csv
import gc
import itertools
import multiprocessing
import os
import random
import signal
import sys
import time
from pathlib import Path

import torch.utils.tensorboard  # noqa: F401

import pgdet.cli.train  # noqa: F401
from pgdet.cli import main
from pgdet.datasets import GeneratedRooms
from pgdet.training.module import Training
from tests.training.runs import command

KILLS = 20
FILES = "models/surface_biased.gin", "experiments/small.gin", "experiments/brief.gin"
PARAMS = [
    *("GeneratedRooms.train_count = 5", "GeneratedRooms.val_count = 1", "Preprocessor.points = 1500"),
    *("Recipe.epochs = 20", "Recipe.batch_size = 2", "Recipe.validate_every = 2", "Recipe.norm_momentum_half_life = 3"),
    *("GeneratedRooms.points = 3000", "Clustering.count = 32"),
]


def attempt(out, stepped=None, fatal_write=None, workers=0):
    writes, sync = itertools.count(1), os.fsync

    def die_while_saving(descriptor):
        if next(writes) == fatal_write:
            os.ftruncate(descriptor, 100)
            os.kill(os.getpid(), signal.SIGKILL)
        sync(descriptor)

    os.fsync = die_while_saving
    if stepped is not None:
        Training.on_train_batch_end = lambda *args: stepped.set()
    sys.exit(main([*map(str, command(out, PARAMS, FILES)), "--resume", f"--workers={workers}"]))


def started(*args, **options):
    (process := multiprocessing.get_context("fork").Process(target=attempt, args=args, kwargs=options)).start()
    return process


def status(process):
    process.join()
    return process.exitcode


if __name__ == "__main__":
    folder, rng = Path(sys.argv[1]), random.Random(0)
    GeneratedRooms("val", points=100)[0]  # Numba's first call takes a second, which the forks are spared too.
    gc.freeze()  # Else each fork searches the imported modules for garbage.
    assert status(started(folder / "calm")) == 0
    with (folder / "calm/metrics.csv").open() as file:
        epoch = 3 * min(float(row["seconds/step"]) + float(row["seconds/data"]) for row in csv.DictReader(file))
    for kill in range(KILLS):
        if kill % 2:
            process = started(folder / "killed", stepped := multiprocessing.Event())
            stepped.wait(60)
            while kill >= 5 and process.is_alive() and not (folder / "killed/checkpoint.pt").exists():
                time.sleep(0.01)  # However slow the disk, most attempts have something to go on from.
            time.sleep(rng.uniform(0, 1.5 * epoch))
            process.kill()
        else:  # The record and the configuration come first, and then weights, best weights and checkpoints.
            process = started(folder / "killed", fatal_write=1 + kill // 2 % 7)
        assert status(process) == -signal.SIGKILL
    assert status(started(folder / "killed", workers=2)) == 0
    gc.unfreeze()
