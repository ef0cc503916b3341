import json

import torch

import pgdet
from pgdet.datasets import GeneratedRooms
from pgdet.io import read_weights
from pgdet.models import ObjectClasses
from pgdet.training.finetuning import start_from
from tests.helpers import SMALL, STARTER_WEIGHTS, batch_of, build, flags, rooms
from tests.training.runs import QUICK, logged

OLD = GeneratedRooms.classes


def test_classes_keep_their_outputs_by_name():
    rows = [2, 0, 1]
    classes = ObjectClasses(
        (*(OLD.names[row] for row in rows), "piano"), (*(OLD.mean_sizes[row] for row in rows), (1, 1, 1))
    )
    pipeline, starter = build(classes=classes), pgdet.load(STARTER_WEIGHTS)
    assert start_from(pipeline.model, STARTER_WEIGHTS, {}) == ["head.mlp.output (for piano)"]
    scenes = batch_of(rooms(pipeline.preprocessor, [4000]))
    with torch.no_grad():
        ours, theirs = pipeline.model.eval()(scenes), starter.model(scenes)
    torch.testing.assert_close((ours.objectness, ours.raw[:, -4:-1]), (theirs.objectness, theirs.raw[:, -8:][:, rows]))
    same = (ours.class_probs.argmax(1) == 0) & (theirs.class_probs[:, 2] > 0.99) & (theirs.objectness > 0.9)
    assert same.any()
    torch.testing.assert_close(ours.boxes[same], theirs.boxes[same])


def test_layers_of_another_model_start_afresh():
    model = build(SMALL, ["Detector.seed_context = @CGNL", "Preprocessor.color = True", "HEADING_BINS = 4"]).model
    first, *context, output = start_from(model, STARTER_WEIGHTS, {})
    assert first.startswith("backbone.levels.0.") and output == "head.mlp.output (for heading)"
    assert context and all(name.startswith("seed_context.") for name in context)


def test_weights_bring_their_model(run, tmp_path):
    args = "train", "--weights", STARTER_WEIGHTS, *flags([], [*QUICK, "Recipe.repeats = 1"])
    assert "afresh: no layer" in run(*args, "--data", "generated", "--out", tmp_path).err
    assert "CosineDecay" in (tmp_path / "config.gin").read_text()
    assert logged(tmp_path)[-1]["mAP@0.25"] > 50
    assert read_weights(tmp_path / "weights.safetensors").origin.startswith("fine-tuned from format-1.safetensors on")
    assert json.loads((tmp_path / "run.json").read_text())["start_weights"] == str(STARTER_WEIGHTS)
