import json
import math

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

import pgdet
from pgdet.datasets import GeneratedRooms, open_dataset
from pgdet.io import read_scan
from pgdet.metrics import LabelAccuracy
from pgdet.transforms import BlockAugmentation, Blocks
from tests import oracles
from tests.helpers import batch_of, build, flags, randomize_norms

CLASSES = GeneratedRooms.point_classes


@pytest.fixture(scope="module")
def room():
    return GeneratedRooms("val")[0]


def labeller(name="labeller", params=()):
    return build([f"models/{name}.gin"], params, CLASSES)


def through(mlp, x):
    for block in mlp:
        norm = block.norm
        x = ((block.linear(x) - norm.running_mean) / (norm.running_var + 1e-3).sqrt() * norm.weight + norm.bias).relu()
    return x


@torch.no_grad()
def test_the_network_equals_a_looped_pointnet2():
    model = randomize_norms(labeller().model).eval()
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.bias.normal_()
    pos = torch.rand(1200, 3) * torch.tensor([1.5, 1.5, 0.2])
    stack = [(pos, pos[:, :0])]
    for level, count, radius in zip(model.backbone.levels, (1024, 256, 64, 16), (0.1, 0.2, 0.4, 0.8), strict=True):
        points, x = stack[-1]
        centers, pooled = points[oracles.fps(points.numpy(), count)], []
        for center in centers:
            ball = oracles.ball(points.numpy(), center.numpy(), radius, 32)
            pooled.append(through(level.abstraction.mlp, torch.cat([points[ball] - center, x[ball]], dim=1)).amax(0))
        stack.append((centers, torch.stack(pooled)))
    points, x = stack.pop()
    for step, (finer, skip) in zip(model.backbone.propagation, reversed(stack), strict=True):
        mixed = []
        for target in finer:
            rows = oracles.nearest(points.numpy(), target.numpy(), 3)
            weights = 1 / (points[rows] - target).square().sum(1).clamp(min=1e-10)
            mixed.append(weights / weights.sum() @ x[rows])
        points, x = finer, through(step.mlp, torch.cat([torch.stack(mixed), skip], dim=1))
    torch.testing.assert_close(model(Data(pos=pos)), model.output(through(model.mlp, x)), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["labeller", "gce_labeller"])
@torch.no_grad()
def test_no_block_leaks_into_another(name):
    model, blocks = labeller(name).model.eval(), [Data(pos=torch.rand(size, 3)) for size in (1500, 9, 300)]
    torch.testing.assert_close(model(batch_of(blocks)), torch.cat([model(block) for block in blocks]))


@torch.no_grad()
def test_the_loss_weighs_classes_and_skips_the_margin():
    pipeline, scenes = labeller(params=["Blocks.points = 300"]), GeneratedRooms("train", train_count=3)
    pipeline.prepare_training(scenes)
    everything = torch.cat([scene.point_labels for scene in scenes])
    block = BlockAugmentation()(pipeline.blocks(scenes[0], rng := np.random.default_rng(1)), rng)
    terms = [
        -logits.log_softmax(0)[label].item() / math.log(1.2 + (everything == label).float().mean())
        for logits, label, counted in zip(pipeline.model.eval()(block), block.point_labels, block.counted, strict=True)
        if counted
    ]
    assert 0 < len(terms) < 300
    assert pipeline.model.loss(block)["label"].item() == pytest.approx(np.mean(terms), rel=1e-4)


def test_a_block_is_a_column_with_a_margin():
    pos = torch.rand(40000, 3) * torch.tensor([30, 30, 3])
    block = Blocks(min_occupied=0)(Data(pos=pos, point_labels=1 + (pos[:, 2] > 1).long()), np.random.default_rng(0))
    assert len(block.pos) == 8192 and torch.equal(block.point_labels, 1 + (block.pos[:, 2] > 1))
    reach = (block.pos[:, None, :2] - block.pos.unique(dim=0)[:, :2]).abs().amax(2)  # from each possible centre
    assert ((reach <= 0.95).all(0) & ((reach <= 0.76) == block.counted[:, None]).all(0)).any()
    assert not block.counted.all()


@pytest.mark.parametrize("fault", ["unannotated", "sparse"])
def test_poor_blocks_are_drawn_again(fault):
    good = torch.rand(4000, 3) * torch.tensor([0.7, 0.7, 2])
    poor = good * (1 if fault == "unannotated" else 0.01) + torch.tensor([10, 0, 0])
    labels = torch.cat([torch.ones(4000), torch.full((4000,), fault != "unannotated")]).long()
    scene = Data(pos=torch.cat([good, poor]), point_labels=labels)
    assert all(Blocks()(scene, np.random.default_rng(seed)).pos[0, 0] < 5 for seed in range(20))


def test_dropout_repeats_the_first_point_uncounted():
    block = Data(
        pos=torch.rand(999, 3),
        point_labels=torch.arange(999),
        boxes=torch.empty(0, 7),
        counted=torch.ones(999, dtype=torch.bool),
    )
    out = BlockAugmentation(degrees=0)(block, np.random.default_rng(0))
    assert torch.equal(out.pos, block.pos[out.point_labels]) and 0 < out.counted.sum() < 999
    assert torch.equal(out.point_labels, torch.arange(999) * out.counted)


def test_tiles_equal_a_loop_over_the_grid(room):
    offsets, expected = (room.pos - room.pos.amin(0))[:, :2].double(), []
    for i, j in np.ndindex(*(offsets.amax(0) / 1.5).ceil().long()):
        beyond = (offsets - torch.tensor([i + 0.5, j + 0.5]) * 1.5).abs().amax(1) - 0.75
        if (beyond <= 0).any():
            expected.append(beyond)
    tiles = list(Blocks(points=100_000).tiles(room.pos, np.random.default_rng(0), skip_slivers=False))
    for (rows, counted), beyond in zip(tiles, expected, strict=True):
        assert torch.equal(rows.unique(), (beyond <= 0.2).nonzero().squeeze(1))
        assert torch.equal(counted, beyond[rows] <= 0.001)


def test_the_scores_equal_a_loop():
    metric, points, voxels = LabelAccuracy(5, [0.5, 0.3, 0.1, 0.1]), [], []
    for _ in range(2):
        pos, true, predicted = torch.rand(900, 3) * 0.15, torch.randint(4, (900,)), torch.randint(5, (900,))
        metric.add(pos, predicted, true)
        cells = {}
        for point, pair in zip(pos, zip(true.tolist(), predicted.tolist(), strict=True), strict=True):
            cells.setdefault(tuple(((point - pos.amin(0)) / 0.02).ceil().tolist()), pair)
            points += [pair] * (pair[0] > 0)
        voxels += [pair for pair in cells.values() if pair[0] > 0]

    expected = {}
    for name, pairs in ("point", points), ("voxel", voxels):
        expected[f"{name} accuracy"] = np.mean([a == b for a, b in pairs])
        expected[f"{name} mIoU"] = np.mean([np.mean([a == b for a, b in pairs if c in (a, b)]) for c in (1, 2, 3)])
    recalls = [np.mean([b == c for a, b in voxels if a == c]) for c in (1, 2, 3)]
    expected["calibrated voxel accuracy"] = np.dot(recalls, [0.5, 0.3, 0.1]) / 0.9
    assert metric.compute().headline() == pytest.approx(expected)


def test_scannets_points_get_pointnet2s_classes(scannet):
    scenes = open_dataset(scannet, "all")
    names, ids = (
        np.array(scenes.point_classes.names)[scenes[0].point_labels],
        np.load(scannet / "scene0000_00_sem_label.npy"),
    )
    for nyu40, name in {
        0: "unannotated",
        1: "wall",
        2: "floor",
        4: "bed",
        39: "other furniture",
        40: "unannotated",
    }.items():
        assert set(names[ids == nyu40]) == {name}


def test_train_evaluate_and_label(run, refused, room, tmp_path):
    params = ["GeneratedRooms.train_count = 160", "GeneratedRooms.val_count = 1", "Blocks.points = 1024"]
    params += ["Recipe.epochs = 1", "Recipe.batch_size = 4"]
    run("train", *flags(["models/labeller.gin"], params), "--data", "generated", "--out", tmp_path / "run")
    weights = "--weights", tmp_path / "run/weights.safetensors"
    run("evaluate", *weights, "--data", "generated", "--gin_param", params[1], "--out", tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["classes"]["floor"]["accuracy"] > 50

    stored = room.pos.double().numpy()[:, [0, 2, 1]] * (100, 100, -100) + 5e8
    stored[5] = np.nan
    np.save(tmp_path / "room.npy", stored)
    run("label", tmp_path / "room.npy", *weights, "--up", "y", "--unit", "cm", "--out", tmp_path)
    header, body = (tmp_path / "room.ply").read_bytes().split(b"end_header\n")
    vertices = np.frombuffer(body, [("pos", "<f8", 3), ("color", "u1", 3), ("label", "<i4")])
    np.testing.assert_array_equal(read_scan(tmp_path / "room.ply").pos, stored)
    np.testing.assert_array_equal(vertices["label"], pgdet.load(weights[1])(stored, up="y", unit="cm").labels)
    assert (vertices["label"][room.point_labels == 1] == 1).mean() > 0.5 and b'comment label 1 "floor"' in header
    assert len(np.unique(vertices["color"], axis=0)) == len(np.unique(vertices["label"]))

    assert "would overwrite the scan" in refused("label", tmp_path / "room.ply", *weights, "--out", tmp_path)
    assert "another task" in refused("detect", tmp_path / "room.ply", *weights)
