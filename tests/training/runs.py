"""Tiny runs, and what they leave."""

import csv

import torch

from pgdet.io import read_weights
from tests.helpers import SMALL, flags

QUICK = ["GeneratedRooms.train_count = 4", "GeneratedRooms.val_count = 2", "Recipe.epochs = 2", "Recipe.batch_size = 3"]


def command(out, params=QUICK, files=SMALL):
    return "train", *flags(files, params), "--data", "generated", "--out", out


def tensors(run_folder, name="weights"):
    return read_weights(run_folder / f"{name}.safetensors").tensors


def logged(run_folder):
    """The rows of the CSV log, without the timings."""
    with (run_folder / "metrics.csv").open() as file:
        return [
            {key: float(cell) for key, cell in row.items() if cell and "seconds" not in key}
            for row in csv.DictReader(file)
        ]


def assert_same_weights(first, second, name="weights"):
    torch.testing.assert_close(tensors(first, name), tensors(second, name), rtol=0, atol=0)
