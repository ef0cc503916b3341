"""What happens after each epoch: validation, weights, logs and the checkpoint."""

import logging
import shutil
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import CSVLogger, Logger, TensorBoardLogger

from pgdet.distributed import on_first
from pgdet.errors import DivergedError
from pgdet.inference.evaluation import summarise
from pgdet.io import Weights, write_weights
from pgdet.training.job import Setup
from pgdet.training.pace import Pace
from pgdet.training.run_folder import RunFolder

_Row = dict[str, float]

_log = logging.getLogger(__name__)


class Journal(Callback):
    """The logs' rows travel in the checkpoint and are written anew on resuming, so none is lost or doubled."""

    def __init__(self, folder: RunFolder, setup: Setup, pace: Pace, origin: str) -> None:
        self.folder, self.parts, self.pace, self.origin = folder, setup, pace, origin
        self.recipe, self.criterion = setup.examples.recipe, setup.pipeline.criterion
        self.history: list[_Row] = []
        self.loggers: list[Logger] = []

    def on_save_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]

    def on_before_optimizer_step(self, trainer: Trainer, module: LightningModule, optimizer: Any) -> None:
        self.rate = optimizer.param_groups[0]["lr"]

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        done, model = len(self.history) + 1, self.parts.pipeline.model
        for buffer in model.buffers() if trainer.world_size > 1 else ():  # Each process has its own batch statistics.
            buffer.copy_(trainer.strategy.broadcast(buffer.cpu()))
        for name, tensor in model.state_dict().items():
            if not tensor.isfinite().all():
                raise DivergedError(
                    f"training stopped in epoch {done}: {name} is no longer finite, so it was not saved"
                )

        losses = {name: float(value) for name, value in trainer.callback_metrics.items()}
        row = {"epoch": done - 1, "step": trainer.global_step - 1, **losses, **self.pace.seconds()}
        row["learning_rate"] = self.rate
        on_first(lambda: write_weights(self.folder.weights, self._weights(done)))
        scores = self._validate() if done % self.recipe.validate_every == 0 or done == self.recipe.epochs else {}
        self.history.append(row | scores)
        on_first(lambda: self._write_results(done))
        trainer.save_checkpoint(self.folder.checkpoint, weights_only=False)

        figures = "".join(f", {name} {value:.1f}" for name, value in list(scores.items())[:2])
        left = self.pace.report(self.recipe.epochs - done)
        _log.info("epoch %d/%d: loss %.3f%s; %s", done, self.recipe.epochs, row["loss"], figures, left)

    def close(self) -> None:
        for logger in self.loggers:
            logger.finalize("done")

    def _validate(self) -> _Row:
        if (scenes := self.parts.validation) is None:
            return {}
        pipeline = self.parts.pipeline
        pipeline.model.eval()
        result = pipeline.evaluate(scenes)
        pipeline.model.train()
        summary = summarise([result], pipeline.classes_of(scenes).names)
        by_class = {
            f"{column}/{name}": row[column] for name, row in summary["classes"].items() for column in result.by_class()
        }
        return {name: summary[name] for name in summary["runs"]} | by_class

    def _write_results(self, done: int) -> None:
        *earlier, row = self.history
        if self.criterion in row and all(row[self.criterion] > each.get(self.criterion, -1) for each in earlier):
            write_weights(self.folder.best, self._weights(done))
        new = [row] if self.loggers else self.history
        if not self.loggers:
            shutil.rmtree(self.folder.tensorboard, ignore_errors=True)
            self.loggers = [
                CSVLogger(self.folder.path, name="", version=""),
                TensorBoardLogger(self.folder.tensorboard, name="", version="", default_hp_metric=False),
            ]
        for logger in self.loggers:
            try:
                for each in new:
                    logger.log_metrics(each, int(each["step"]))
            except ValueError as error:  # Lightning blames the value for a full disk.
                raise (error.__cause__ or error) from None
            logger.save()
        self.loggers[1].experiment.flush()  # type: ignore[attr-defined]

    def _weights(self, done: int) -> Weights:
        model, origin = self.parts.pipeline.model, f"{self.origin}, epoch {done} of {self.recipe.epochs}"
        return Weights(self.parts.bindings, model.classes, model.state_dict(), origin)
