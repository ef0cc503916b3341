"""How to optimise."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from pgdet.errors import InputError, require_choice, require_count, require_positive, require_share
from pgdet.wiring import part

Schedule = Callable[[float, int], float]  # From epochs done and epochs in all, to a factor on the learning rate.
PRECISIONS: dict[str, Any] = {"float32": "32-true", "bfloat16": "bf16-mixed"}  # in Lightning's words


@part()
@dataclasses.dataclass
class StepDecay:
    """Multiplies the rate by ``factor`` at the start of each of the ``epochs``, counted from 0."""

    epochs: Sequence[int] = ()
    factor: float = 0.1

    def __post_init__(self) -> None:
        if not isinstance(self.epochs, list | tuple) or not all(isinstance(epoch, int) for epoch in self.epochs):
            raise InputError(f"StepDecay.epochs must be a list of whole numbers, not {self.epochs!r}")
        require_positive("StepDecay", factor=self.factor)

    def __call__(self, done: float, total: int) -> float:
        return self.factor ** sum(done >= epoch for epoch in self.epochs)


@part()
@dataclasses.dataclass
class CosineDecay:
    """Rises evenly over the first ``warmup`` share of the run, and falls to 0 along half a cosine."""

    warmup: float = 0.02

    def __post_init__(self) -> None:
        require_share("CosineDecay", warmup=self.warmup)

    def __call__(self, done: float, total: int) -> float:
        progress = done / total
        rise = progress / self.warmup if progress < self.warmup else 1.0
        return rise * (1 + math.cos(math.pi * progress)) / 2


@part()
@dataclasses.dataclass
class Recipe:
    """The settings of a run. The optimiser is AdamW, which without weight decay is Adam.

    Args:
        repeats: Passes over the data in each epoch.
        batch_size: The scenes of one optimiser step, over all processes.
        accumulate: Each process takes its share of a batch in this many parts, to save memory.
        precision: ``"bfloat16"`` runs the layers in it. Weights and geometry stay in ``"float32"``.
        drop_last: Whether an epoch's last, smaller batch is left out, if it is not the only one.
        schedule: See :data:`Schedule`. Without one the rate is constant.
        norm_momentum: Batch norm's momentum at the start.
        norm_momentum_half_life: It halves after each such number of epochs, down to 0.001.
        validate_every: Epochs between validations. The last epoch has one too.
    """

    epochs: int = 180
    repeats: int = 1
    batch_size: int = 8
    accumulate: int = 1
    precision: str = "float32"
    drop_last: bool = False
    learning_rate: float = 0.001
    weight_decay: float = 0.0
    max_gradient_norm: float | None = None
    schedule: Schedule | None = None
    norm_momentum: float = 0.1
    norm_momentum_half_life: int | None = None
    validate_every: int = 10

    def __post_init__(self) -> None:
        require_count(
            "Recipe",
            epochs=self.epochs,
            repeats=self.repeats,
            batch_size=self.batch_size,
            accumulate=self.accumulate,
            validate_every=self.validate_every,
        )
        require_positive("Recipe", learning_rate=self.learning_rate)
        require_share("Recipe", weight_decay=self.weight_decay, norm_momentum=self.norm_momentum)
        if self.max_gradient_norm is not None:
            require_positive("Recipe", max_gradient_norm=self.max_gradient_norm)
        if self.norm_momentum_half_life is not None:
            require_count("Recipe", norm_momentum_half_life=self.norm_momentum_half_life)
        require_choice("Recipe.drop_last", self.drop_last, (True, False))
        require_choice("Recipe.precision", self.precision, tuple(PRECISIONS))
        self.rate_factor(0)  # A schedule that cannot be called fails here, not in the first step.

    def rate_factor(self, epochs_done: float) -> float:
        return 1.0 if self.schedule is None else self.schedule(epochs_done, self.epochs)

    def momentum(self, epoch: int) -> float:
        if self.norm_momentum_half_life is None:
            return self.norm_momentum
        return max(self.norm_momentum * 0.5 ** (epoch // self.norm_momentum_half_life), 0.001)
