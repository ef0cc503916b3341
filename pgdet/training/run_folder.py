"""A run's files. Each is replaced whole, and the checkpoint last, so that a run can go on from wherever it stopped."""

import contextlib
import dataclasses
import io
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import torch
from lightning.pytorch.plugins import CheckpointIO

from pgdet.errors import InputError
from pgdet.io import read_weights
from pgdet.io.files import reading, write_json, write_whole
from pgdet.training.record import RunRecord

_PATIENCE = 8  # seconds. A killed run's loader workers hold its lock for up to five more.


class RunInUseError(InputError):
    """Another process is training in the folder."""


@dataclasses.dataclass
class RunFolder:
    path: Path

    def __post_init__(self) -> None:
        self.record, self.config = self.path / "run.json", self.path / "config.gin"
        self.weights, self.best = self.path / "weights.safetensors", self.path / "best.safetensors"
        self.checkpoint, self.tensorboard = self.path / "checkpoint.pt", self.path / "tensorboard"

    def earlier_record(self, resume: bool) -> RunRecord | None:
        """That of the run to go on with. Anything else in the folder is refused."""
        if resume and self.record.exists():
            return RunRecord.read(self.record)
        if self.path.exists() and (not self.path.is_dir() or any(self.path.glob("[!.]*"))):
            advice = "Pass --resume to go on with it, or choose" if self.record.exists() else "Choose"
            raise InputError(
                f"{self.path} is already there, and a run never overwrites anything. {advice} another --out"
            )
        return None

    @contextlib.contextmanager
    def claimed(self, record: RunRecord, resume: bool) -> Iterator[None]:
        """A run that fails before its first weights leaves nothing, so the same command can be tried again."""
        existed = self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(_PATIENCE)
        except filelock.Timeout as error:
            raise RunInUseError(f"{self.path}: another process is training there") from error
        with contextlib.ExitStack() as exits:
            exits.callback(lock.release)
            if (earlier := self.earlier_record(resume)) is not None:
                record = earlier.continued_by(record, self.path)
            exits.callback(self._clear_if_unsaved, existed)
            for draft in self.path.glob(".*.part"):
                draft.unlink()
            write_json(self.record, dataclasses.asdict(record), indent=1)
            write_whole(self.config, "".join(f"{key} = {value}\n" for key, value in record.settings.items()).encode())
            yield

    def epochs_done(self) -> int:
        """A finished run needs no checkpoint, and one that stopped in its first epoch has none."""
        if self.checkpoint.exists():
            return len(WholeCheckpoints().load_checkpoint(self.checkpoint)["history"])
        done, epochs = map(int, read_weights(self.weights).origin.split()[-3::2]) if self.weights.exists() else (0, 0)
        if 1 < done < epochs:
            raise InputError(
                f"{self.checkpoint} is missing, so the run cannot go on. --weights trains on from its weights"
            )
        return done if done > 1 else 0

    def in_use(self) -> bool:
        if not (self.path / ".lock").exists():
            return False
        with contextlib.suppress(filelock.Timeout), filelock.FileLock(self.path / ".lock", timeout=0):
            return False
        return True

    def _clear_if_unsaved(self, existed: bool) -> None:
        if not self.weights.exists() and not self.checkpoint.exists():
            shutil.rmtree(self.tensorboard, ignore_errors=True)
            for name in "metrics.csv", "hparams.yaml", self.config.name, self.record.name, ".lock":
                with contextlib.suppress(OSError):
                    (self.path / name).unlink()
            if not existed and not any(self.path.iterdir()):
                self.path.rmdir()


class WholeCheckpoints(CheckpointIO):
    """Lightning's own writes through the temporary folder, which is not atomic where that is another disk."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        torch.save(checkpoint, content := io.BytesIO())
        write_whole(Path(path), content.getvalue())

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        with reading(Path(path), "a checkpoint of tensors and numbers"):
            return torch.load(path, "cpu", weights_only=True)

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink()
