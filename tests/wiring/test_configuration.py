import dataclasses
import json
import sys

import gin
import pytest
import safetensors.torch
import torch

import pgdet
from pgdet import InputError
from pgdet.io import read_weights, write_weights
from pgdet.models import Assigner, Clustering
from pgdet.wiring import Overrides, configured, recording
from tests.helpers import SMALL, STARTER_WEIGHTS, build


@pytest.fixture
def altered(tmp_path):
    def altered(bindings):
        weights = read_weights(STARTER_WEIGHTS)
        write_weights(tmp_path / "w.safetensors", dataclasses.replace(weights, bindings=weights.bindings | bindings))
        return tmp_path / "w.safetensors"

    return altered


@pytest.mark.parametrize(
    ("param", "message"),
    [
        ("Clustring.count = 3", "No configurable matching 'Clustring'"),
        ("Clustering.cont = 3", "parameter named 'cont'"),
        ("sa9/Level.radius = 3", r"no effect.*Did you mean sa\d/Level.radius"),
        ("Level.radius = 3", "no effect"),
        ("HEADING_BIN = 3", "no effect.*Did you mean HEADING_BINS"),
        ("Recipe.epochs = 3", "no effect"),
        ("detection/Postprocessor.min_points = 3", "no effect"),
        ("Level.in_channels = 3", "denylisted"),
        ("Clustering.count = ", "Clustering.count"),
        ("Clustering.count = many", "needs quotes"),
        ("Preprocessor.color_scale = 2", "no effect"),
        ("Clustering.count = 'many'", "whole number"),
        ("Clustering.count = %COUNT", "%COUNT is not set"),
        ("sa2/Level.radius = -1", "radius.*sa2"),
        ("Detector.head = @Missing", "Missing"),
    ],
)
def test_bad_overrides_are_named(param, message):
    with pytest.raises(InputError, match=message) as caught:
        build(params=[param])
    assert "\n" not in str(caught.value)


def test_overrides_take_effect():
    params = ["sa2/Level.radius = 0.5", "Level.normalize_offsets = False", "HEADING_BINS = 6"]
    detector = build(params=params).model
    layers = [level.abstraction for level in detector.backbone.levels]
    assert [(layer.radius, layer.offset_unit) for layer in layers[:2]] == [(0.2, 1), (0.5, 1)]
    assert detector.head.heading.count == 6


def test_a_users_file_includes_its_neighbours_and_is_held_to_the_same_rule(tmp_path):
    (tmp_path / "base.gin").write_text("include 'models/votenet_small.gin'\nClustering.count = 7\n")
    (tmp_path / "mine.gin").write_text("include 'base.gin'\r\ninclude 'data/rooms.gin'\r\n", encoding="utf-8-sig")
    assert build([tmp_path / "mine.gin"]).model.clustering.layer.count == 7
    (tmp_path / "typo.gin").write_text("sa9/Level.radius = 1\n")
    (tmp_path / "includes_typo.gin").write_text("include 'typo.gin'\n")
    for name in "typo.gin", "includes_typo.gin":
        with pytest.raises(InputError, match="no effect"):
            build([*SMALL, tmp_path / name])


@pytest.mark.parametrize("param", ["Voting.weight = 0", "BoxHead.iou_weight = 3", "Assigner.positive_radius = 0.1"])
def test_the_losss_settings_have_no_effect_on_inference(param):
    with pytest.raises(InputError, match="no effect"):
        pgdet.load(gin_params=[param])


def test_loading_neither_reads_nor_changes_the_callers_state():
    gin.bind_parameter("Clustering.count", 3)
    try:
        with gin.config_scope("sa1"):
            before, random_state = (gin.config_str(), gin.operative_config_str()), torch.get_rng_state()
            first, second = pgdet.load(), pgdet.load(gin_params=["Clustering.count = 9"])
            assert (gin.config_str(), gin.operative_config_str()) == before
            assert torch.equal(torch.get_rng_state(), random_state)
        assert [each.model.clustering.layer.count for each in (first, second)] == [256, 9]
        assert Clustering(4).layer.count == 3
    finally:
        gin.clear_config()


def test_recorded_bindings_spell_out_defaults_and_round_trip():
    with configured(Overrides(params=["Assigner.negative_radius = 1e999"])), recording() as bindings:
        original = Assigner()
    assert (bindings["pgdet.Assigner.negative_radius"], bindings["pgdet.Assigner.positive_radius"]) == ("1e999", "0.3")
    with configured(Overrides(), bindings):
        assert Assigner() == original


@pytest.mark.parametrize(
    "bindings",
    [
        {"pgdet.Detector.head": "@some_module.Head"},
        {"some_module.Head.width": "3"},
        {"pgdet.Detector.head": "__import__('some_module')"},
        {"import some_module\npgdet.Clustering.count": "3"},
        {"pgdet.Clustering.count": "3\nimport some_module"},
    ],
)
def test_weights_import_nothing(altered, tmp_path, monkeypatch, bindings):
    (tmp_path / "some_module.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError):
        pgdet.load(altered(bindings))
    assert "some_module" not in sys.modules


def test_a_missing_part_is_named(altered):
    with pytest.raises(InputError, match=r"mine\.Head.*--import"):
        pgdet.load(altered({"pgdet.Detector.head": "@mine.Head"}))


def test_a_later_format_is_refused(tmp_path):
    safetensors.torch.save_file({}, tmp_path / "w.safetensors", {"pgdet": json.dumps({"format_version": 2})})
    with pytest.raises(InputError, match="newer pgdet"):
        pgdet.load(tmp_path / "w.safetensors")
