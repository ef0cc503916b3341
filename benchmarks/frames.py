"""What changes of frame, density and size cost in accuracy.

python -m benchmarks.frames WEIGHTS SCANNET_EXPORT [--seeds 5] [--floor 20000000]
"""

import argparse
import dataclasses
import resource
import time
from collections.abc import Callable, Iterable

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch_geometric.data import Data

import pgdet
from benchmarks.timing import verdict
from pgdet.datasets import Scenes, open_dataset
from pgdet.inference import Detections, Predictor
from pgdet.metrics import AveragePrecision

MAX_FRAME_COST, MAX_FLOOR_COST = 3.0, 5.0  # mAP@0.25
MAX_FLOOR_SECONDS, MAX_FLOOR_GIGABYTES = 60, 4


@dataclasses.dataclass(frozen=True)
class Change:
    """Another way to store the same scan."""

    y_up: bool = False
    scale: float = 1.0
    offset: tuple[float, ...] = (0, 0, 0)
    turn: float = 0.0  # degrees either way at most; below 45, so that the quarter turn stays the same
    tilt: float = 0.0  # degrees
    spoil: tuple[Callable[[np.ndarray, Generator], np.ndarray], ...] = ()

    def matrix(self, rng: Generator) -> np.ndarray:
        angles = rng.uniform(-self.turn, self.turn), rng.uniform(0, 360)
        about = Rotation.from_euler("z", angles[1], degrees=True).apply([self.tilt, 0, 0])
        rotation = Rotation.from_rotvec(about, degrees=True) * Rotation.from_euler("z", angles[0], degrees=True)
        return self.scale * (Rotation.from_euler("x", -90 * self.y_up, degrees=True) * rotation).as_matrix()


def _sorted(pos: np.ndarray, rng: Generator) -> np.ndarray:
    return pos[np.lexsort(pos.round(1).T)]


def _with_outliers(pos: np.ndarray, rng: Generator) -> np.ndarray:
    return np.vstack([pos, rng.normal(size=(200, 3)) * rng.choice([10, 100, 10_000], (200, 1))])


def _dense_near_scanner(pos: np.ndarray, rng: Generator) -> np.ndarray:
    copies = 1 + (40 / (1 + np.square(pos - pos[rng.integers(len(pos))]).sum(1))).astype(int)
    pos = pos.repeat(copies, axis=0)
    return pos + rng.normal(scale=0.002, size=pos.shape)


CHANGES = {
    "as exported": Change(),
    "Y-up": Change(y_up=True),
    "centimetres": Change(scale=100),
    "millimetres": Change(scale=1000),
    "survey coordinates": Change(offset=(5e5, 5e6, 300)),
    "turned by up to 40 degrees": Change(turn=40),
    "tilted by 5 degrees": Change(tilt=5),
    "sorted": Change(spoil=(_sorted,)),
    "200 far outliers": Change(spoil=(_with_outliers,)),
    "40 times as dense near one spot": Change(spoil=(_dense_near_scanner,)),
    "all at once": Change(True, 1000, (5e8, 3e5, 5e9), 40, 5, (_dense_near_scanner, _with_outliers, _sorted)),
}


def changed_score(predictor: Predictor, scenes: Iterable[Data], change: Change, seed: int) -> float:
    """mAP@0.25 of the default `detect`, with each box taken back to the scene's frame and set upright there."""
    metric, rng = AveragePrecision(len(predictor.class_names)), np.random.default_rng(seed)
    for scene in scenes:
        pos, matrix = scene.pos.double().numpy(), change.matrix(rng)
        for spoil in change.spoil:
            pos = spoil(pos, rng)
        found = predictor(pos @ matrix.T + change.offset, min_score=0.05, seed=seed)
        corners = (found.corners - torch.tensor(change.offset)) @ torch.from_numpy(np.linalg.inv(matrix).T)
        metric.add(_upright_boxes(corners), found.scores, found.labels, scene.boxes, scene.labels)
    return 100 * metric.compute().mean_ap[0]


def _upright_boxes(corners: Tensor) -> Tensor:
    edges = corners[:, [1, 3, 4]] - corners[:, :1]
    return torch.column_stack([corners.mean(1), edges.norm(dim=2), edges[:, 0, 1].atan2(edges[:, 0, 0])])


def floor_of(scenes: Scenes, points: int, gap: float = 0.3) -> Data:
    """Copies of the scenes in rows, each ``gap`` metres from the one before."""
    originals, placed = list(scenes), 0
    copies: list[tuple[Data, Tensor]] = []
    row_length = (points / 50_000) ** 0.5 * 6
    x = y = depth = 0.0
    while placed < points:
        scene = originals[len(copies) % len(originals)]
        low, high = scene.pos.aminmax(dim=0)
        if x > row_length:
            x, y, depth = 0.0, y + depth + gap, 0.0
        copies.append((scene, torch.tensor([x - low[0], y - low[1], 0])))
        x, depth, placed = (
            x + float(high[0] - low[0]) + gap,
            max(depth, float(high[1] - low[1])),
            placed + len(scene.pos),
        )
    return Data(
        pos=torch.cat([scene.pos + shift for scene, shift in copies]),
        boxes=torch.cat([scene.boxes + torch.cat([shift, torch.zeros(4)]) for scene, shift in copies]),
        labels=torch.cat([scene.labels for scene, _ in copies]),
    )


def floor_score(found: Detections, floor: Data) -> float:
    metric = AveragePrecision(len(found.class_names))
    metric.add(_upright_boxes(found.corners), found.scores, found.labels, floor.boxes, floor.labels)
    return 100 * metric.compute().mean_ap[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--floor", type=int, nargs="*", default=[2_000_000, 20_000_000], help="sizes in points")
    args = parser.parse_args()
    predictor, scenes = pgdet.load(args.weights), open_dataset(args.data, "all")

    means: dict[str, float] = {}
    for name, change in CHANGES.items():
        scores = [changed_score(predictor, scenes, change, seed) for seed in range(args.seeds)]
        means[name] = float(np.mean(scores))
        cost = means["as exported"] - means[name]
        print(f"{name}: {means[name]:.1f} mAP@0.25 (s.d. {np.std(scores):.1f}){verdict(cost <= MAX_FRAME_COST)}")
    for points in args.floor:
        floor, start = floor_of(scenes, points), time.perf_counter()
        found = predictor(floor.pos, min_score=0.05)
        seconds, gigabytes = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        score = floor_score(found, floor)
        met = means["as exported"] - score <= MAX_FLOOR_COST
        met &= seconds < MAX_FLOOR_SECONDS and gigabytes < MAX_FLOOR_GIGABYTES
        print(f"a floor of {points:,} points: {score:.1f} mAP@0.25, {seconds:.1f} s, {gigabytes:.1f} GB{verdict(met)}")


if __name__ == "__main__":
    main()
