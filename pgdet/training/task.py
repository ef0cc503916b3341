"""The detector as Lightning sees it."""

import logging
from collections.abc import Callable
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor
from torch_geometric.data import Batch

from pgdet.datasets import Scenes
from pgdet.errors import InputError
from pgdet.inference import Pipeline, evaluate
from pgdet.training.recipe import Recipe

_log = logging.getLogger(__name__)


class DetectionTask(LightningModule):
    """Minimises the sum of the detector's loss terms. After each epoch it calls ``save``, and validates."""

    def __init__(
        self, pipeline: Pipeline, recipe: Recipe, validation: Scenes | None, save: Callable[[int], None]
    ) -> None:
        super().__init__()
        self.pipeline, self.detector = pipeline, pipeline.detector
        self.recipe, self.validation, self.save = recipe, validation, save

    def configure_optimizers(self) -> Any:
        recipe = self.recipe
        optimizer = torch.optim.AdamW(
            self.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )
        steps_per_epoch = self.trainer.estimated_stepping_batches / recipe.epochs
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: recipe.rate_factor(step / steps_per_epoch)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_train_epoch_start(self) -> None:
        for module in self.modules():
            if isinstance(module, torch.nn.BatchNorm1d):
                module.momentum = self.recipe.momentum(self.current_epoch)

    def training_step(self, scenes: Batch) -> Tensor:
        where = f"training stopped in epoch {self.current_epoch + 1}, on the scenes {', '.join(scenes.name)}"
        try:
            losses = self.detector.loss(scenes)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            terms = ", ".join(name for name, term in losses.items() if not term.isfinite())
            raise InputError(f"{where}: the loss is not finite in {terms or 'its sum'}")
        terms_to_log = {f"loss/{name}": term for name, term in losses.items()}
        self.log_dict({"loss": total, **terms_to_log}, on_step=False, on_epoch=True, batch_size=len(scenes))
        return total

    def on_train_epoch_end(self) -> None:
        done = self.current_epoch + 1
        self.save(done)
        summary = f"epoch {done}/{self.recipe.epochs}: loss {self.trainer.callback_metrics['loss']:.3f}"
        if self.validation is not None and (done % self.recipe.validate_every == 0 or done == self.recipe.epochs):
            self.detector.eval()
            scores = evaluate(self.pipeline, self.validation)
            self.detector.train()
            for threshold, mean_ap in zip(scores.thresholds, scores.mean_ap, strict=True):
                self.log(f"mAP@{threshold}", 100 * mean_ap)
                summary += f", mAP@{threshold} {100 * mean_ap:.1f}"
        _log.info(summary)
