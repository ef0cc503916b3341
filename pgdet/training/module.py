"""A model as Lightning sees it."""

import logging
from collections.abc import Callable
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor
from torch_geometric.data import Batch

from pgdet.datasets import Scenes
from pgdet.errors import InputError
from pgdet.inference.pipeline import Pipeline
from pgdet.training.recipe import Recipe

_log = logging.getLogger(__name__)


class Training(LightningModule):
    """Minimises the sum of the model's loss terms. After each epoch it calls ``save``, and validates."""

    def __init__(
        self, pipeline: Pipeline, recipe: Recipe, validation: Scenes | None, save: Callable[[int], None]
    ) -> None:
        super().__init__()
        self.pipeline, self.model = pipeline, pipeline.model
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

    def training_step(self, scenes: Batch | Exception) -> Tensor:
        if isinstance(scenes, Exception):
            raise scenes
        where = f"training stopped in epoch {self.current_epoch + 1}, on the scenes {', '.join(scenes.name)}"
        try:
            losses = self.model.loss(scenes)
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
        for name, tensor in self.model.state_dict().items():
            if not tensor.isfinite().all():
                raise InputError(f"training stopped in epoch {done}: {name} is no longer finite, so it was not saved")
        self.save(done)
        summary = f"epoch {done}/{self.recipe.epochs}: loss {self.trainer.callback_metrics['loss']:.3f}"
        if self.validation is not None and (done % self.recipe.validate_every == 0 or done == self.recipe.epochs):
            self.model.eval()
            figures = self.pipeline.evaluate(self.validation).headline()
            self.model.train()
            self.log_dict({name: 100 * value for name, value in figures.items()})
            summary += "".join(f", {name} {100 * value:.1f}" for name, value in list(figures.items())[:2])
        _log.info(summary)
