"""One training run, from gin files to a folder of results."""

import contextlib
import logging
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import RichProgressBar
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities.warnings import PossibleUserWarning

from pgdet.datasets import open_dataset
from pgdet.errors import InputError
from pgdet.inference.assembly import build_storable, task
from pgdet.inference.pipeline import usable_device
from pgdet.io import Weights, write_weights
from pgdet.io.files import write_whole
from pgdet.training.loading import Examples
from pgdet.training.module import Training
from pgdet.training.recipe import Recipe
from pgdet.wiring import Overrides, configured, recording

WEIGHTS_FILE = "weights.safetensors"

_log = logging.getLogger(__name__)


def train(
    overrides: Overrides,
    data: str | Path,
    out: str | Path,
    split: str = "train",
    seed: int = 0,
    device: str = "cpu",
    workers: int = 0,
    **hints: str | None,
) -> Path:
    """Train from scratch into the new or empty folder ``out``. Returns the path of the weights.

    These are replaced after each epoch. ``config.gin`` repeats the run, and ``metrics.csv`` has the loss
    terms and, where the data has a validation split, the scores.
    """
    out, target = Path(out), usable_device(device)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is already there, and a run never overwrites anything. Choose another --out")

    with configured(overrides), recording() as everything:
        scenes = open_dataset(data, split, **hints)
        validation = open_dataset(data, "val", **hints) if scenes.has_validation and split == "train" else None
        torch.manual_seed(seed)
        pipeline, bindings = build_storable(task().classes_of(scenes))
        recipe = Recipe()
        examples = Examples(scenes, pipeline, pipeline.make_augmentation(), recipe, seed)
    pipeline.prepare_training(scenes)

    def save(epochs_done: int) -> None:
        origin = f"trained on {scenes.description}; seed {seed}, epoch {epochs_done} of {recipe.epochs}"
        write_weights(
            out / WEIGHTS_FILE, Weights(bindings, pipeline.model.classes, pipeline.model.state_dict(), origin)
        )

    _log.info("training on %s; %s", scenes.description, "no validation" if validation is None else "validating")
    with _run_folder(out), _quiet_lightning():
        write_whole(out / "config.gin", "".join(f"{key} = {value}\n" for key, value in everything.items()).encode())
        interactive = sys.stderr.isatty()
        trainer = Trainer(
            accelerator=target.type,
            devices=1 if target.type == "cpu" else [target.index or 0],
            max_epochs=recipe.epochs,
            gradient_clip_val=recipe.max_gradient_norm,
            logger=CSVLogger(out, name="", version="", flush_logs_every_n_steps=1),
            callbacks=[RichProgressBar(console_kwargs={"stderr": True})] if interactive else [],
            enable_progress_bar=interactive,
            enable_checkpointing=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(Training(pipeline, recipe, validation, save), examples.loader(workers))
        except SystemExit as stop:  # Lightning's answer to Ctrl-C and to SIGTERM, the latter with status 0.
            if (out / WEIGHTS_FILE).exists():
                _log.info("%s holds the last finished epoch", out / WEIGHTS_FILE)
            raise KeyboardInterrupt from stop
    return out / WEIGHTS_FILE


@contextlib.contextmanager
def _run_folder(out: Path) -> Iterator[None]:
    """A run that ends before its first weights leaves nothing, so the same command can be tried again."""
    existed = out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if not (out / WEIGHTS_FILE).exists():
            for name in "config.gin", "metrics.csv", "hparams.yaml":
                (out / name).unlink(missing_ok=True)
            if not existed and not any(out.iterdir()):
                out.rmdir()


@contextlib.contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Its tips concern settings that pgdet has chosen, and that users cannot act on."""
    logger = logging.getLogger("lightning.pytorch")
    level = logger.level
    logger.setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", "Experiment logs directory")
        warnings.filterwarnings("ignore", category=FutureWarning, module="lightning")
        try:
            yield
        finally:
            logger.setLevel(level)
