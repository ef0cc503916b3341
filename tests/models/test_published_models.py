import numpy as np
import pytest
import torch

from pgdet import InputError
from pgdet.boxes import points_in_boxes
from pgdet.io.benchmark_classes import POINT_CLASSES, SCANNET, SUNRGBD
from pgdet.models import Truth
from tests import oracles
from tests.helpers import MIX, batch_of, build, rooms, watch

FLAGSHIP = ["models/surface_biased.gin", "data/rooms.gin"]


@pytest.mark.parametrize(
    ("name", "params", "count"),
    [
        ("votenet_scannet", [], 953_828),
        ("votenet_sunrgbd", [], 951_506),
        ("mlcvnet_scannet", [], 1_180_260),
        ("mlcvnet_sunrgbd", [], 1_177_938),
        ("gce_votenet_scannet", [], 3_874_788),
        ("gce_votenet_sunrgbd", ["PointNet2.seeds = 'FP2'"], 3_872_466),
        ("rbgnet_scannet", [], 2_839_218),
        ("rbgnet_sunrgbd", [], 2_841_024),
        ("rbgnet_scannet", ["RayGrouper.rays = 18"], 2_052_786),
        ("rbgnet_scannet", ["Detector.seed_context = @CGNL"], 2_946_226),
        ("surface_biased_scannet", ["RayGrouper.rays = 66", "Detector.scene_context = None"], 2_999_986),
        ("surface_biased_scannet", ["RayGrouper.rays = 66"], 3_065_650),
    ],
)
def test_parameter_counts(name, params, count):
    model = build([f"experiments/{name}.gin"], params, SCANNET if "scannet" in name else SUNRGBD).model
    assert sum(parameter.numel() for parameter in model.parameters()) == count


def test_the_labellers_parameter_count():
    model = build(["models/labeller.gin"], classes=POINT_CLASSES).model
    assert sum(parameter.numel() for parameter in model.parameters()) == 969_013


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("mlcvnet", []),
        ("gce_votenet", []),
        ("gce_votenet", ["GroupContextualEncoding.form = 'paper'"]),
        ("rbgnet", []),
        ("surface_biased", []),
        ("surface_biased", MIX),
    ],
)
@torch.no_grad()
def test_no_scene_leaks_into_another(model, params):
    pipeline = build([f"models/{model}.gin", "data/rooms.gin"], params)
    scenes = rooms(pipeline.preprocessor, [2100, 40, 600])
    for scene in scenes:  # In float64 no rounding can tip a discrete choice.
        scene.pos, scene.x = scene.pos.double(), scene.x.double()
    detector = pipeline.model.double().eval()
    together = detector(batch_of(scenes))
    for number, scene in enumerate(scenes):
        torch.testing.assert_close(together.raw[together.batch == number], detector(scene).raw)


@torch.no_grad()
def test_a_batchs_ray_and_foreground_targets_are_its_scenes():
    pipeline = build(FLAGSHIP)
    detector, scenes = pipeline.model.eval(), rooms(pipeline.preprocessor, [2100, 900])

    def targets(data):
        grouped, truth = detector.trace(data).grouped, Truth.of(data)
        box, rows = detector.grouping.assigner(grouped.pos, grouped.batch, truth).box, torch.arange(len(grouped.pos))
        masks = detector.grouping.mask_targets(grouped, rows, box, truth)
        return [*masks["coarse"], *masks["fine"], truth.objects_of(grouped.support, by_boxes=True) >= 0]

    for together, *alone in zip(targets(batch_of(scenes)), *map(targets, scenes), strict=True):
        assert together.any() and torch.equal(together, torch.cat(alone))


def test_scenes_without_boxes_reach_every_parameter():
    pipeline = build(FLAGSHIP)
    (scene,) = rooms(pipeline.preprocessor, [600])
    scene.boxes, scene.labels, scene.box_count, scene.instance = (
        scene.boxes[:0],
        scene.labels[:0],
        torch.tensor([0]),
        None,
    )
    sum(pipeline.model.loss(scene).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in pipeline.model.parameters())


@torch.no_grad()
def test_the_papers_scale_loss_and_foreground_labels():
    """Eq. 7, and the supervision of Eq. 13 on a single split."""
    params = [
        "RayGrouper.scale = 'half_diagonal'",
        "Assigner.require_inside = False",
        "ForegroundSampler.labels = 'boxes'",
    ]
    pipeline = build(FLAGSHIP, [*params, "sa3/Level.sampler = None", "sa4/Level.sampler = None"])
    detector, (scene,) = pipeline.model.eval(), rooms(pipeline.preprocessor, [3000])
    trace, losses, errors = detector.trace(scene), detector.loss(scene), []

    for center, scale in zip(trace.clusters.pos, trace.grouped.rays.scale, strict=True):
        distance, box = (scene.boxes[:, :3] - center).norm(dim=1).min(0)
        if distance < 0.3:
            error = abs(scale - scene.boxes[box, 3:6].norm() / 2).item()
            errors.append(8 * error**2 if error < 1 / 16 else error - 1 / 32)
    assert losses["scale"].item() == pytest.approx(10 / 9 * np.mean(errors), rel=1e-4)

    _, scored, *others = trace.features.scores
    in_a_box, (off, on) = points_in_boxes(scored.pos, scene.boxes).any(1), scored.x.log_softmax(1).T
    assert losses["foreground"].item() == pytest.approx(
        -3 * torch.where(in_a_box, 0.8 * on, 0.2 * off).mean().item(), rel=1e-4
    )
    assert others == [None, None]
    second, third = trace.features.levels[1:3]  # A biased sample is in no farthest point order.
    assert torch.equal(third.index, second.index[oracles.fps(second.pos.numpy(), 512)])


@pytest.mark.parametrize("reach", ["all", "voting"])
@pytest.mark.parametrize("place", ["after_grouping", "before_grouping"])
@torch.no_grad()
def test_the_flagships_readings_are_wired_as_stated(reach, place):
    params = [f"Detector.seed_context_reach = '{reach}'", f"Detector.proposal_context_place = '{place}'"]
    pipeline = build(FLAGSHIP, [*params, "RayGrouper.use_level_features = True"])
    model, (scene,) = pipeline.model.eval(), rooms(pipeline.preprocessor, [2100])
    upsampling_inputs = []
    model.grouping.upsampling.mlp.register_forward_pre_hook(lambda module, args: upsampling_inputs.append(args[0]))
    votes, trace = watch(model.voting), model.trace(scene)

    level, plain = trace.features.levels[0], trace.features.seeds
    informed = model.seed_context(plain.x)
    x = informed if reach == "all" else plain.x
    torch.testing.assert_close(votes[0].x, torch.nn.functional.normalize(x + model.voting.mlp(informed)[:, 3:]))
    assert torch.equal(upsampling_inputs[0][:, 256:], level.x)

    support, clusters = model.grouping.upsampling(x, plain.pos, level.x, level.pos), trace.clusters
    if place == "after_grouping":
        pooled = model.grouping.layer(clusters.x, clusters.pos, support, level.pos).x
        final = model.proposal_context(pooled, clusters.batch)
    else:
        pooled = clusters.x
        final = model.grouping.layer(model.proposal_context(pooled, clusters.batch), clusters.pos, support, level.pos).x
    torch.testing.assert_close(trace.proposals.raw, model.head.mlp(model.scene_context(final, pooled, plain.x)))


@pytest.mark.parametrize(("layer", "count"), [("SA2", 1024), ("SA3", 512), ("SA4", 256), ("FP1", 512), ("FP2", 1024)])
def test_seed_layers_leave_nothing_unused(layer, count):
    pipeline = build(["models/votenet.gin", "data/rooms.gin"], [f"PointNet2.seeds = '{layer}'"])
    (scene,) = rooms(pipeline.preprocessor, [2100])
    assert len(pipeline.model.trace(scene).features.seeds.pos) == count
    sum(pipeline.model.loss(scene).values()).backward()
    assert all(parameter.grad is not None for parameter in pipeline.model.parameters())


@pytest.mark.parametrize(
    ("model", "param", "message"),
    [
        ("gce_votenet", "GroupContextualEncoding.groups = 5", "groups = 5 must divide the width 384"),
        ("gce_votenet", "PointNet2.multiplier = 1", "groups = 12 must divide the width 128"),
        ("gce_votenet", "PointNet2.seeds = 'FP3'", "PointNet2.seeds must be one of"),
        ("votenet", "sa3/Level.centers = 2000", "Level.centers = 2000"),
        ("rbgnet", "RayGrouper.rays = 20", "rays must be one of .*RayGrouper"),
        ("rbgnet", "sa2/ForegroundSampler.foreground = 500", "foreground_centers = 896 is more than the 500"),
        ("rbgnet", "sa2/ForegroundSampler.foreground = 2000", "foreground and .* 2128.* the 2048 points"),
        ("rbgnet", "Preprocessor.points = 500", "foreground and .* the 500 points"),
        ("rbgnet", "Level.sampler = None", "no effect on sa2/Level.sampler"),
        ("rbgnet", "ForegroundSampler.balance = [1]", "two numbers"),
        ("gce_votenet", "GroupContextualEncoding.shuffle = 'False'", "shuffle must be"),
        ("votenet", "Detector.seed_context_reach = 'voting'", "no effect"),
        ("labeller", "PointNet2.seeds = 'FP2'", "must end on the input points"),
        ("rbgnet", "sa2/ForegroundSampler.foreground_centers = 3000", "foreground_centers = 3000"),
    ],
)
def test_impossible_settings_are_refused_by_name(model, param, message):
    with pytest.raises(InputError, match=message):
        build([f"models/{model}.gin", "data/rooms.gin"], [param])
