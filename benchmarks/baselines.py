"""VoteNet up to its head, twice more, on public parts alone. Both copy the weights of a pgdet detector."""

import abc
import copy

import fpsample
import numpy as np
import torch
import torch_cluster
from scipy.spatial import cKDTree
from torch import Tensor
from torch_geometric.nn import PointNetConv

from pgdet.models import Detector
from pgdet.nn import SetAbstraction, SharedMLP


def plain(mlp: SharedMLP) -> torch.nn.Sequential:
    layers: list[torch.nn.Module] = []
    for block in mlp:
        norm = torch.nn.BatchNorm1d(block.norm.num_features)
        norm.load_state_dict(block.norm.state_dict())
        layers += [copy.deepcopy(block.linear), norm, torch.nn.ReLU(inplace=True)]
    return torch.nn.Sequential(*layers, *([copy.deepcopy(mlp.output)] if mlp.output else []))


class Baseline(torch.nn.Module, abc.ABC):
    """The chain that both share. Each brings its own sampling, search and set abstraction."""

    def __init__(self, detector: Detector, abstraction: type[torch.nn.Module]) -> None:
        super().__init__()
        self.counts = [level.centers for level in detector.backbone.levels]
        self.levels = torch.nn.ModuleList(abstraction(level.abstraction) for level in detector.backbone.levels)
        self.propagation = torch.nn.ModuleList(plain(step.mlp) for step in detector.backbone.propagation)
        self.cluster_count, self.clustering = detector.clustering.layer.count, abstraction(detector.clustering.layer)
        self.voting, self.head = plain(detector.voting.mlp), plain(detector.head.mlp)
        self.eval()

    @abc.abstractmethod
    def sample(self, pos: Tensor, count: int, in_fps_order: bool) -> Tensor: ...

    @abc.abstractmethod
    def three_nearest(self, pos: Tensor, queries: Tensor) -> Tensor: ...

    def forward(self, pos: Tensor, x: Tensor) -> Tensor:
        """The head's raw outputs for one scene."""
        levels: list[tuple[Tensor, Tensor]] = []
        for count, level in zip(self.counts, self.levels, strict=True):
            centers = pos[self.sample(pos, count, bool(levels))]
            pos, x = centers, level(x, pos, centers)
            levels.append((pos, x))
        for mlp, (finer, skip) in zip(self.propagation, reversed(levels[:-1]), strict=False):
            rows = self.three_nearest(pos, finer)
            weights = 1 / ((pos[rows] - finer.unsqueeze(1)).norm(dim=2, keepdim=True) + 1e-8)
            pos, x = finer, mlp(torch.cat([(x[rows] * (weights / weights.sum(1, keepdim=True))).sum(1), skip], dim=1))
        change = self.voting(x)
        votes, x = pos + change[:, :3], torch.nn.functional.normalize(x + change[:, 3:], dim=1)
        return self.head(self.clustering(x, votes, votes[self.sample(pos, self.cluster_count, True)]))


class Stock(Baseline):
    """As PyG's PointNet++ example does it: torch-cluster's ``fps``, ``radius`` and ``knn``, and ``PointNetConv``."""

    def __init__(self, detector: Detector) -> None:
        super().__init__(detector, _EdgeAbstraction)

    def sample(self, pos: Tensor, count: int, in_fps_order: bool) -> Tensor:
        return torch_cluster.fps(pos, ratio=(count - 0.5) / len(pos), random_start=False)

    def three_nearest(self, pos: Tensor, queries: Tensor) -> Tensor:
        return torch_cluster.knn(pos, queries, 3)[1].view(-1, 3)


class BestParts(Baseline):
    """fpsample's bucket FPS, reused for the nested levels; SciPy's k-d tree; dense MLPs through oneDNN."""

    def __init__(self, detector: Detector, bucket_height: int) -> None:
        super().__init__(detector, _DenseAbstraction)
        self.bucket_height = bucket_height

    def sample(self, pos: Tensor, count: int, in_fps_order: bool) -> Tensor:
        return torch.arange(count) if in_fps_order else bucket_fps(pos, count, self.bucket_height)

    def three_nearest(self, pos: Tensor, queries: Tensor) -> Tensor:
        return torch.from_numpy(cKDTree(pos.numpy()).query(queries.numpy(), 3)[1])


def bucket_fps(pos: Tensor, count: int, height: int) -> Tensor:
    """fpsample's fastest exact method. A ``height`` of 0 selects its full k-d tree."""
    if height:
        rows = fpsample.bucket_fps_kdline_sampling(pos.numpy(), count, height, start_idx=0)
    else:
        rows = fpsample.bucket_fps_kdtree_sampling(pos.numpy(), count, start_idx=0)
    return torch.from_numpy(rows.astype(np.int64))


class _EdgeAbstraction(torch.nn.Module):
    def __init__(self, layer: SetAbstraction) -> None:
        super().__init__()
        mlp = plain(layer.mlp)
        mlp[0].weight = torch.nn.Parameter(mlp.get_parameter("0.weight").roll(-3, 1))  # PyG puts the offset last.
        state = copy.deepcopy(mlp.state_dict())
        self.conv = PointNetConv(mlp, add_self_loops=False)
        mlp.load_state_dict(state)  # PointNetConv has reset it.
        self.radius, self.limit = layer.radius, layer.limit

    def forward(self, x: Tensor, pos: Tensor, centers: Tensor) -> Tensor:
        edges = torch_cluster.radius(pos, centers, self.radius, max_num_neighbors=self.limit).flip(0)
        return self.conv((x, None), (pos / self.radius, centers / self.radius), edges)


class _DenseAbstraction(torch.nn.Module):
    """Balls padded to their limit, and 1 x 1 convolutions on channels-last memory: the fastest of torch's forms."""

    def __init__(self, layer: SetAbstraction) -> None:
        super().__init__()
        self.mlp = torch.nn.Sequential()
        for block in layer.mlp:
            conv = torch.nn.Conv2d(block.linear.in_features, block.linear.out_features, 1, bias=False)
            conv.load_state_dict({"weight": block.linear.weight[..., None, None]})
            norm = torch.nn.BatchNorm2d(conv.out_channels)
            norm.load_state_dict(block.norm.state_dict())
            self.mlp.extend([conv, norm, torch.nn.ReLU(inplace=True)])
        self.radius, self.limit = layer.radius, layer.limit

    def forward(self, x: Tensor, pos: Tensor, centers: Tensor) -> Tensor:
        rows = self._balls(pos.numpy(), centers.numpy())
        slots = torch.cat([(pos[rows] - centers.unsqueeze(1)) / self.radius, x[rows]], dim=2)
        return self.mlp(slots.unsqueeze(0).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[0].amax(1)

    def _balls(self, pos: np.ndarray, centers: np.ndarray) -> Tensor:
        tree = cKDTree(pos, balanced_tree=False, compact_nodes=False)
        balls = tree.query_ball_point(centers, self.radius, workers=torch.get_num_threads(), return_sorted=True)
        rows = np.empty((len(centers), self.limit), np.int64)
        for row, ball in zip(rows, balls, strict=True):
            row[:] = ball[0]
            row[: len(ball)] = ball[: self.limit]
        return torch.from_numpy(rows)
