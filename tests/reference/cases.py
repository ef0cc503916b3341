"""A recorded run of an authors' program, and the recordings' tolerances."""

import functools

import numpy as np
import torch
from torch_geometric.data import Data

from pgdet import ops
from pgdet.inference import assembly, import_checkpoint
from pgdet.wiring import Overrides, configured

VOTENETS = ["votenet_scannet", "votenet_scannet_trained", "votenet_sunrgbd", "mmdet3d_votenet_scannet"]
RBGNETS = ["rbgnet_scannet", "rbgnet_sunrgbd"]
ALL = [*VOTENETS, "mlcvnet_scannet", "gce_scannet", *RBGNETS]


@functools.cache
def load(reference, name):
    return Case(reference / "reference" / name)


class Case:
    def __init__(self, folder):
        self.name, self.rbgnet = folder.name, folder.name in RBGNETS
        self.recorded, self.given = dict(np.load(folder / "expected.npz")), dict(np.load(folder / "input.npz"))
        given, points = self.given, torch.from_numpy(self.given["points"])
        self.weights = import_checkpoint(
            folder / "checkpoint.pth", folder / "input.npz" if "trained" in self.name else None
        )
        self.family = self.weights.origin.split()[0]
        self.scene = Data(
            pos=points[:, :3],
            x=points[:, 3:],
            boxes=torch.from_numpy(given["gt_boxes"]).float(),
            labels=torch.from_numpy(given["gt_labels"]).long(),
            box_count=torch.tensor([len(given["gt_boxes"])]),
            instance=torch.from_numpy(given["instance_ids"]).long() if "instance_ids" in given else None,
        )

    def pipeline(self, sampling="votes"):
        with configured(Overrides(params=[f"Clustering.evaluation_sampling = '{sampling}'"]), self.weights.bindings):
            return assembly.restore(self.weights, "evaluation")

    def unpadded(self, key):
        group, name = key.split("/", 1)
        return self.recorded.get(f"{group}_unpadded/{name}", self.recorded[key])


def assert_near(actual, expected, tolerance=2e-4):
    np.testing.assert_allclose(actual.detach(), expected, rtol=0, atol=tolerance)


def assert_features(actual, expected):
    assert_near(actual[: len(expected)], expected, 2e-4 * np.abs(expected).max())


def assert_balls(layer, pos, centers, expected):
    point, center = ops.ball_query(pos, centers[: len(expected)], layer.radius, layer.limit)
    balls = [point[center == row].tolist() for row in range(len(expected))]
    assert [ball + ball[:1] * (layer.limit - len(ball)) for ball in balls] == expected.tolist()
