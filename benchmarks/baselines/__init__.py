"""Any of pgdet's models on public parts alone, with the same weights.

Sampling, search, set abstraction, MLPs and the pooling of anchors are swapped. Contexts, propagation and losses stay
pgdet's, which is in the baselines' favour.
"""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch_geometric.data import Data

from benchmarks.baselines import layers, searches
from pgdet import ops
from pgdet.models import Level
from pgdet.nn import SetAbstraction, SharedMLP, VoteClustering
from pgdet.nn.ray_grouping import AnchorPooling


@dataclasses.dataclass(frozen=True)
class Stack:
    search: Callable[[], Any]
    abstraction: Callable[[SetAbstraction], torch.nn.Module]
    reuses_fps: bool  # whether it knows that nested farthest point samples are prefixes


STOCK = Stack(searches.TorchCluster, layers.EdgeAbstraction, reuses_fps=False)  # as in PyG's PointNet++ example
BEST_PARTS = Stack(searches.BestParts, layers.DenseAbstraction, reuses_fps=True)  # on the CPU
DENSE_TORCH = Stack(searches.DenseTorch, layers.DenseAbstraction, reuses_fps=True)  # on a GPU, with no extension


class Baseline(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, stack: Stack) -> None:
        super().__init__()
        self.stack, self.search = stack, stack.search()
        self.model: Any = self._swapped(copy.deepcopy(model))
        self.train(model.training)

    def forward(self, scenes: Data) -> Any:
        with ops.use_backend(self.search):
            return self.model(scenes)

    def loss(self, scenes: Data) -> Any:
        with ops.use_backend(self.search):
            return self.model.loss(scenes)

    def _swapped(self, module: torch.nn.Module) -> torch.nn.Module:
        if isinstance(module, VoteClustering):
            return layers.Clusters(self.stack.abstraction(module), module.count)
        if isinstance(module, SetAbstraction):
            return self.stack.abstraction(module)
        if isinstance(module, SharedMLP):
            return layers.plain(module)
        if isinstance(module, Level) and not self.stack.reuses_fps:
            module.register_forward_pre_hook(lambda _, arguments: arguments[:1])
        for name, child in module.named_children():
            setattr(module, name, self._swapped(child))
        return layers.AllAnchors(module) if isinstance(module, AnchorPooling) else module
