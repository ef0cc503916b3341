"""Where a run's time goes, and how much is left."""

import datetime
import time
from typing import Any

from lightning import Callback
from lightning.pytorch.callbacks import RichProgressBar
from rich.progress import BarColumn


class Pace(Callback):
    """Times the wait for each batch apart from the step on it."""

    def __init__(self) -> None:
        self.started, self.epochs = time.perf_counter(), 0
        self.on_train_epoch_start()

    def on_train_epoch_start(self, *args: Any) -> None:
        self.mark, self.data, self.step, self.batches = time.perf_counter(), 0.0, 0.0, 0

    def on_train_start(self, *args: Any) -> None:
        self.started = time.perf_counter()

    def on_train_batch_start(self, *args: Any) -> None:
        self.data += self._lap()

    def on_train_batch_end(self, *args: Any) -> None:
        self.step += self._lap()
        self.batches += 1

    def on_train_epoch_end(self, *args: Any) -> None:
        self.epochs += 1

    def seconds(self) -> dict[str, float]:
        """For each batch of this epoch."""
        return {"seconds/data": self.data / max(self.batches, 1), "seconds/step": self.step / max(self.batches, 1)}

    def report(self, epochs_left: float) -> str:
        data, step = self.seconds().values()
        # Finished epochs include their validation and saving.
        pace = (time.perf_counter() - self.started) / self.epochs if self.epochs else 0
        return f"data {data:.2f} s, step {step:.2f} s, {_clock(pace * epochs_left)} left"

    def _lap(self) -> float:
        earlier, self.mark = self.mark, time.perf_counter()
        return self.mark - earlier


class ProgressBar(RichProgressBar):
    """Lightning's, with the pace and the whole run's time left, in 80 columns."""

    def __init__(self, pace: Pace) -> None:
        super().__init__(console_kwargs={"stderr": True})
        self.pace = pace

    def configure_columns(self, trainer: Any) -> list[Any]:
        description, _, batches, *_ = super().configure_columns(trainer)
        return [description, BarColumn(16), batches]

    def get_metrics(self, trainer: Any, module: Any) -> dict[str, Any]:
        data, step = self.pace.seconds().values()
        batches = (trainer.max_epochs - trainer.current_epoch) * trainer.num_training_batches - self.pace.batches
        return {"data": f"{data:.2f} s", "step": f"{step:.2f} s", "left": _clock(batches * (data + step))}

    def _get_train_description(self, current_epoch: int) -> str:
        return f"epoch {current_epoch + 1}/{self.trainer.max_epochs}"


def _clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(max(seconds, 0))))
