"""One training run, from a job to a folder of results."""

import contextlib
import logging
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.warnings import PossibleUserWarning

from pgdet.distributed import local_size, on_each, on_first, world_size
from pgdet.errors import InputError
from pgdet.training.finetuning import start_from
from pgdet.training.job import Job, Setup
from pgdet.training.journal import Journal
from pgdet.training.module import Training
from pgdet.training.pace import Pace, ProgressBar
from pgdet.training.recipe import PRECISIONS, Recipe
from pgdet.training.record import RunRecord
from pgdet.training.run_folder import RunFolder, WholeCheckpoints

_CPU = torch.device("cpu")

_log = logging.getLogger(__name__)


def train(job: Job, out: Path, device: torch.device = _CPU, workers: int | None = None, resume: bool = False) -> Setup:
    """Train into the new or empty folder ``out``. With ``resume``, go on with the same job's run if it is there."""
    folder, workers = RunFolder(out), _usual_workers(device) if workers is None else workers
    on_first(lambda: folder.earlier_record(resume))  # Before the data is read, which may take a while.
    setup = Setup.of(job)
    scenes, epochs = setup.examples.scenes, setup.examples.recipe.epochs
    _log.info("training on %s; %s", scenes.description, "no validation" if setup.validation is None else "validating")
    record = RunRecord.of(job, setup, device)

    with contextlib.ExitStack() as exits:
        on_first(lambda: exits.enter_context(folder.claimed(record, resume)))
        record = on_first(lambda: RunRecord.read(folder.record))
        done, *others = on_each(folder.epochs_done)
        if set(others) - {done}:
            raise InputError(f"{out}: the machines see other checkpoints there. To resume, they must share the folder")
        if done:
            _log.info("%s has %d of %d epochs", out, done, epochs)
        if done < epochs:
            if not done:
                _initialise(setup, record)
            start = f"fine-tuned from {Path(record.start_weights).name}" if record.start_weights else "trained"
            _fit(setup, folder, f"{start} on {scenes.description}; seed {job.seed}", device, workers, done)
    return setup


def _usual_workers(device: torch.device) -> int:
    """On the CPU they would take cores from the model."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return 0 if device.type == "cpu" else min(max(cores // local_size() - 1, 0), 8)


def _initialise(setup: Setup, record: RunRecord) -> None:
    if record.start_weights:
        start_from(setup.pipeline.model, Path(record.start_weights), setup.examples.scenes.aliases)
    setup.pipeline.prepare_training(setup.examples.scenes)


def _fit(setup: Setup, folder: RunFolder, origin: str, device: torch.device, workers: int, done: int) -> None:
    journal = Journal(folder, setup, pace := Pace(), origin)
    with _quiet_lightning():
        trainer = _trainer(setup.examples.recipe, device, [pace, journal, *[ProgressBar(pace)] * sys.stderr.isatty()])
        try:
            module = Training(setup.pipeline, setup.examples, workers, done)
            trainer.fit(module, ckpt_path=folder.checkpoint if done else None, weights_only=True)
        except SystemExit as stop:  # Lightning's answer to Ctrl-C and to SIGTERM, the latter with status 0.
            if folder.checkpoint.exists():
                _log.info("--resume goes on from %s", folder.checkpoint)
            raise KeyboardInterrupt from stop
        finally:
            with contextlib.suppress(OSError):  # All is flushed, unless a full disk has stopped the run already.
                journal.close()


def _trainer(recipe: Recipe, device: torch.device, callbacks: list[Any]) -> Trainer:
    alone = world_size() == 1
    return Trainer(
        accelerator=device.type,
        devices=[device.index or 0] if alone and device.type != "cpu" else local_size(),
        num_nodes=world_size() // local_size(),
        # A stage has no gradient in a batch where it finds nothing to learn from.
        strategy="auto" if alone else DDPStrategy(find_unused_parameters=True),
        plugins=[WholeCheckpoints(), LightningEnvironment() if alone else TorchElasticEnvironment()],
        use_distributed_sampler=False,
        precision=PRECISIONS[recipe.precision],
        max_epochs=recipe.epochs,
        accumulate_grad_batches=recipe.accumulate,
        gradient_clip_val=recipe.max_gradient_norm,
        callbacks=callbacks,
        logger=False,
        enable_progress_bar=sys.stderr.isatty(),
        enable_checkpointing=False,
        enable_model_summary=False,
    )


@contextlib.contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Its tips concern settings that pgdet has chosen, and that users cannot act on."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("lightning.pytorch", "lightning.fabric"))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", "Experiment logs directory")
        warnings.filterwarnings("ignore", category=FutureWarning, module="lightning")
        report = threading.excepthook  # TensorBoard's thread hands a full disk on to the run, which reports it.
        threading.excepthook = lambda failure: None if isinstance(failure.exc_value, OSError) else report(failure)
        try:
            for logger in levels:
                logger.setLevel(logging.WARNING)
            yield
        finally:
            threading.excepthook = report
            for logger, level in levels.items():
                logger.setLevel(level)
