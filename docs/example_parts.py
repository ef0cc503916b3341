"""A backbone, a context and a grouping of your own."""

import gin
import torch
from torch_geometric.utils import scatter

from pgdet import nn, ops
from pgdet.models import Features


@gin.configurable
class OneBall(torch.nn.Module):
    """Seeds from a single set abstraction."""

    def __init__(self, in_channels, seeds=256, width=32):
        super().__init__()
        self.layer = nn.SetAbstraction(in_channels, [width], radius=0.5, limit=32)
        self.seeds, self.out_channels = seeds, width

    def forward(self, points):
        rows = ops.fps(points.pos, self.seeds, points.batch)
        x = self.layer(points.x, points.pos, points.pos[rows], points.batch, points.batch[rows])
        return Features(points.select(rows, x))


@gin.configurable
class SceneMean(torch.nn.Module):
    """Adds a function of the scene's mean to each row."""

    def __init__(self, channels):
        super().__init__()
        self.linear = torch.nn.Linear(channels, channels)

    def forward(self, x, batch):
        return x + self.linear(scatter(x, batch, reduce="mean"))[batch]


@gin.configurable
class SeedsAround(torch.nn.Module):
    """Appends what lies around each cluster, and keeps that small with a loss term of its own."""

    def __init__(self, in_channels, seed_channels, level_channels, radius=1.0):
        super().__init__()
        self.layer = nn.SetAbstraction(seed_channels, [16], radius, limit=16)
        self.out_channels = in_channels + 16

    def forward(self, clusters, features):
        seeds = features.seeds
        around = self.layer(seeds.x, seeds.pos, clusters.pos, seeds.batch, clusters.batch)
        return clusters.with_features(torch.cat([clusters.x, around], dim=1))

    def loss(self, grouped, truth):
        return {"activity": 0.01 * grouped.x[:, -16:].mean()}
