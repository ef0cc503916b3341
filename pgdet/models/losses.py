"""What the stages' losses share."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from pgdet.errors import InputError
from pgdet.models.records import Truth

Losses = dict[str, Tensor]  # Weighted terms by name. Their sum is the objective.


def mean_loss(losses: Tensor, counted: Tensor | None = None) -> Tensor:
    """The mean of all, or of those ``counted``. It is 0 for none, and still reaches the parameters."""
    if counted is None:
        return losses.sum() / (len(losses) + 1e-6)
    return losses.where(counted, 0).sum() / (counted.sum() + 1e-6)


def as_balance(name: str, balance: Sequence[float]) -> tuple[float, ...]:
    if not isinstance(balance, Sequence) or len(balance) != 2:
        raise InputError(f"{name} must be two numbers, for negatives and for positives, not {balance!r}")
    return tuple(map(float, balance))


def balanced_loss(logits: Tensor, positive: Tensor, balance: Sequence[float], counted: Tensor | None = None) -> Tensor:
    """Cross-entropy of (..., 2) logits, with a factor for negatives and one for positives, averaged by count."""
    errors = torch.nn.functional.cross_entropy(logits.flatten(0, -2), positive.flatten().long(), reduction="none")
    return mean_loss(errors.view_as(positive) * torch.where(positive, balance[1], balance[0]), counted)


def collect_losses(results: Iterable[tuple[Any, Any]], truth: Truth) -> Losses:
    """The terms of each (stage, its result) whose stage has a loss. Terms of one name add up."""
    losses: Losses = {}
    for stage, result in results:
        for name, term in (stage.loss(result, truth) if hasattr(stage, "loss") else {}).items():
            losses[name] = losses[name] + term if name in losses else term
    return losses
