"""What the stages hand on. All rows are flat over the batch and sorted by scene."""

import copy
import dataclasses

import torch
from torch import Tensor
from torch_geometric.data import Data

from pgdet.boxes import points_in_boxes
from pgdet.errors import InputError
from pgdet.models.geometry import Geometry
from pgdet.ops.layout import Layout, in_groups, layout_of


@dataclasses.dataclass(frozen=True)
class Points:
    """Points with features: the input, a backbone level, seeds, votes or clusters."""

    pos: Tensor  # (N, 3)
    x: Tensor  # (N, C)
    batch: Tensor  # (N,) scene
    index: Tensor  # (N,) the input point that each one stems from
    geometry: Geometry = dataclasses.field(default=Geometry(), kw_only=True)  # of the input, if it was precomputed

    @classmethod
    def of(cls, scenes: Data, channels: int | None = None) -> "Points":
        """The input points of a scene or a batch, which must have ``channels`` features if that is given."""
        pos = scenes.pos
        index = torch.arange(len(pos), device=pos.device)
        x = pos.new_empty(len(pos), 0) if scenes.x is None else scenes.x
        if channels is not None and x.shape != (len(pos), channels):
            raise InputError(f"this model needs x of shape {len(pos), channels}, not {tuple(x.shape)}")
        return cls(pos, x, layout_of(pos, scenes.batch).batch(), index, geometry=Geometry.of(scenes))

    @property
    def layout(self) -> Layout:
        return layout_of(self.pos, self.batch)

    def with_features(self, x: Tensor) -> "Points":
        return dataclasses.replace(self, x=x)

    def select(self, rows: Tensor, x: Tensor, batch: Tensor | None = None) -> "Points":
        """Some of the points, with new features. Their ``batch`` may be given, where it is known."""
        batch = in_groups(self.batch[rows], len(self.layout)) if batch is None else batch
        return Points(self.pos[rows], x, batch, self.index[rows])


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

    def cpu(self) -> "Proposals":
        return Proposals(*(tensor.cpu() for tensor in vars(self).values()))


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
        layout, owner = Layout.of_sizes(scenes.box_count.tolist(), scenes.pos.device), scenes.get("instance")
        if owner is not None and scenes.batch is not None:
            owner = torch.where(owner < 0, owner, owner + layout.ptr[scenes.batch])
        return cls(scenes.boxes, scenes.labels, layout.batch(), len(layout), scenes.pos, owner)

    def holders(self, points: Points) -> tuple[Tensor, Tensor]:
        """The rows (N, K) of the boxes in each point's scene, padded, and whether each holds the point."""
        layout = layout_of(self.boxes, self.batch).padded_to(self.scene_count)
        rows = layout.ptr[points.batch].unsqueeze(1) + torch.arange(max(layout.sizes), device=self.boxes.device)
        rows, real = rows.clamp(max=len(self.boxes) - 1), rows < layout.ptr[points.batch + 1].unsqueeze(1)
        return rows, real & points_in_boxes(self.pos[points.index], self.boxes[rows])

    def objects_of(self, points: Points, by_boxes: bool = False) -> Tensor:
        """The box of each point's object, or -1: by its instance label if there are any, or the last that holds it."""
        if len(self.boxes) == 0:
            return torch.full_like(points.index, -1)
        if self.owner is not None and not by_boxes:
            return self.owner[points.index]
        rows, inside = self.holders(points)
        return torch.where(inside, rows, -1).amax(1)


def to_device(scenes: Data, device: torch.device) -> Data:
    """A copy there, of which the host still knows the numbers of points and boxes."""
    moved = copy.copy(scenes).to(device, non_blocking=True)
    if scenes.batch is not None:
        moved.batch = Layout.of_sizes(layout_of(scenes.pos, scenes.batch).sizes, device).batch()
    moved.box_count = scenes.get("box_count")
    return moved
