"""A model as Lightning sees it."""

import dataclasses
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric.data import Batch, Data

from pgdet.errors import DivergedError, InputError
from pgdet.inference.pipeline import Pipeline
from pgdet.models.records import to_device
from pgdet.training.loading import Examples


class Training(LightningModule):
    """Minimises the sum of the model's loss terms."""

    def __init__(self, pipeline: Pipeline, examples: Examples, workers: int, epochs_done: int) -> None:
        super().__init__()
        self.pipeline, self.model, self.examples, self.recipe = pipeline, pipeline.model, examples, examples.recipe
        self.workers, self.first_epoch = workers, epochs_done

    def train_dataloader(self) -> DataLoader[Data]:
        steps = [*self.examples.steps, *self.pipeline.last_steps(self.device)]
        examples = dataclasses.replace(self.examples, steps=steps)
        return examples.loader(self.workers, self.first_epoch, pinned=self.device.type == "cuda")

    def transfer_batch_to_device(self, batch: Batch | Exception, device: torch.device, dataloader_idx: int) -> Any:
        return batch if isinstance(batch, Exception) else to_device(batch, device)

    def configure_optimizers(self) -> Any:
        recipe, steps = self.recipe, self.examples.steps_per_epoch
        fused = recipe.precision == "float32"  # Under mixed precision Lightning will not clip for a fused optimiser.
        optimizer = torch.optim.AdamW(
            self.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=fused
        )
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: recipe.rate_factor(step / steps))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_train_epoch_start(self) -> None:
        for module in self.modules():
            if isinstance(module, torch.nn.BatchNorm1d):
                module.momentum = self.recipe.momentum(self.current_epoch)

    def training_step(self, scenes: Batch | Exception, number: int) -> Tensor:
        if isinstance(scenes, Exception):
            raise scenes
        # The model's own draws, such as dropout, depend on nothing that came before, so a resumed run repeats them.
        place = np.random.SeedSequence([self.examples.seed, self.current_epoch, number, self.global_rank])
        torch.manual_seed(int(place.generate_state(1)[0]))
        try:
            total, losses = self._losses(scenes)
        except InputError as error:
            names = self._culprits(scenes)
            where = f"in epoch {self.current_epoch + 1}, on the scene{'s' * (len(names) > 1)} {', '.join(names)}"
            raise DivergedError(f"training stopped {where}: {error}") from error
        terms = {"loss": total, **{f"loss/{name}": term for name, term in losses.items()}}
        self.log_dict(terms, logger=False, on_step=False, on_epoch=True, sync_dist=True, batch_size=len(scenes))
        return total

    def _losses(self, scenes: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        with self.pipeline.runtime.active():
            losses = self.model.loss(scenes)
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            terms = ", ".join(name for name, term in losses.items() if not term.isfinite())
            raise InputError(f"the loss is not finite in {terms or 'its sum'}")
        return total, losses

    @torch.no_grad()
    def _culprits(self, scenes: Batch) -> list[str]:
        """The scenes that also fail on their own, or else all."""
        failing = []
        for scene in scenes.to_data_list():
            try:
                self._losses(Batch.from_data_list([scene]))
            except InputError:
                failing.append(scene.name)
        return list(dict.fromkeys(failing or scenes.name))
