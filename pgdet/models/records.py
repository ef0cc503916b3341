"""What the stages hand on. All rows are flat over the batch and sorted by scene."""

import dataclasses

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_batch

from pgdet.boxes import points_in_boxes
from pgdet.errors import InputError
from pgdet.ops.ragged import batch_vector


@dataclasses.dataclass(frozen=True)
class Points:
    """Points with features: the input, a backbone level, seeds, votes or clusters."""

    pos: Tensor  # (N, 3)
    x: Tensor  # (N, C)
    batch: Tensor  # (N,) scene
    index: Tensor  # (N,) the input point that each one stems from

    @classmethod
    def of(cls, scenes: Data, channels: int | None = None) -> "Points":
        """The input points of a scene or a batch, which must have ``channels`` features if that is given."""
        pos = scenes.pos
        index = torch.arange(len(pos), device=pos.device)
        x = pos.new_empty(len(pos), 0) if scenes.x is None else scenes.x
        if channels is not None and x.shape != (len(pos), channels):
            raise InputError(f"this model needs x of shape {len(pos), channels}, not {tuple(x.shape)}")
        return cls(pos, x, batch_vector(pos, scenes.batch), index)

    def with_features(self, x: Tensor) -> "Points":
        return dataclasses.replace(self, x=x)

    def select(self, rows: Tensor, x: Tensor) -> "Points":
        """Some of the points, with new features."""
        return Points(self.pos[rows], x, self.batch[rows], self.index[rows])


@dataclasses.dataclass(frozen=True)
class Features:
    """A backbone's result."""

    seeds: Points
    levels: tuple[Points, ...] = ()  # from fine to coarse, for stages that look past the seeds
    scores: tuple[Points | None, ...] = ()  # what each level's sampler made of the points before it


@dataclasses.dataclass(frozen=True)
class Proposals:
    """One box for each cluster, before any filtering."""

    boxes: Tensor  # (P, 7)
    objectness: Tensor  # (P,) probability
    class_probs: Tensor  # (P, C)
    batch: Tensor  # (P,) scene
    anchors: Tensor  # (P, 3) the cluster centres that the boxes were predicted from
    raw: Tensor  # (P, R) the head's outputs before decoding


@dataclasses.dataclass(frozen=True)
class Truth:
    """The labels of a batch."""

    boxes: Tensor  # (K, 7)
    labels: Tensor  # (K,)
    batch: Tensor  # (K,) scene
    scene_count: int
    pos: Tensor  # (N, 3) the input points
    owner: Tensor | None  # (N,) the box of each input point's object or -1, where the data knows it

    @classmethod
    def of(cls, scenes: Data) -> "Truth":
        """The labels of a scene or a batch, in the form of :func:`pgdet.datasets.labelled_scene`."""
        counts, owner = scenes.box_count, scenes.get("instance")
        if owner is not None and scenes.batch is not None:
            owner = torch.where(owner < 0, owner, owner + (counts.cumsum(0) - counts)[scenes.batch])
        return cls(scenes.boxes, scenes.labels, torch.repeat_interleave(counts), len(counts), scenes.pos, owner)

    def holders(self, points: Points) -> tuple[Tensor, Tensor]:
        """The rows (N, K) of the boxes in each point's scene, padded, and whether each holds the point."""
        numbers = torch.arange(len(self.boxes), device=self.boxes.device)
        rows, real = (each[points.batch] for each in to_dense_batch(numbers, self.batch, batch_size=self.scene_count))
        return rows, real & points_in_boxes(self.pos[points.index], self.boxes[rows])

    def objects_of(self, points: Points, by_boxes: bool = False) -> Tensor:
        """The box of each point's object, or -1: by its instance label if there are any, or the last that holds it."""
        if len(self.boxes) == 0:
            return torch.full_like(points.index, -1)
        if self.owner is not None and not by_boxes:
            return self.owner[points.index]
        rows, inside = self.holders(points)
        return torch.where(inside, rows, -1).amax(1)
