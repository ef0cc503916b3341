"""The bundled model on real ScanNet rooms: as it is, and fine-tuned against training from scratch.

python -m benchmarks.real_rooms SCANNET_EXPORT [--weights W] [--seeds 5]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch

import pgdet
from pgdet.cli.tables import print_table
from pgdet.datasets import Scenes, open_dataset
from pgdet.inference.assembly import restore
from pgdet.io import read_weights
from pgdet.training.job import Job
from pgdet.training.run import train
from pgdet.wiring import Overrides, configured

MAIN_CLASSES, MAIN_TARGET, OVERALL_TARGET = ("bed", "chair", "sofa", "table", "toilet"), 60, 30
_STEERING_ROOMS = 4  # The simulator was improved by the misses in the first rooms alone.


def split_by_room(export: Path, folder: Path) -> None:
    """The same scans, with the steering rooms for training and the others for validation."""
    names = open_dataset(export, "all").names
    steering = sorted({name[:-3] for name in names})[:_STEERING_ROOMS]
    for path in export.glob("*.npy"):
        (folder / path.name).symlink_to(path.resolve())
    for split, wanted in ("train", True), ("val", False):
        listed = (name for name in names if (name[:-3] in steering) == wanted)
        (folder / f"scannetv2_{split}.txt").write_text("\n".join(listed))


def scores(path: Path, scenes: Scenes, seeds: int) -> dict[str, float]:
    """AP@0.25 for each class that is there, and the means."""
    weights = read_weights(path)
    with configured(Overrides(), weights.bindings):
        pipeline = restore(weights, "evaluation")
    loose, strict = 100 * np.mean([pipeline.evaluate(scenes, seed).ap for seed in range(seeds)], axis=0)
    by_class = {name: ap for name, ap in zip(weights.classes.names, loose, strict=True) if not np.isnan(ap)}
    main = np.mean([by_class[name] for name in MAIN_CLASSES if name in by_class])
    return by_class | {"main classes": main, "all classes": np.nanmean(loose), "all, at IoU 0.5": np.nanmean(strict)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("--weights", type=Path, default=pgdet.BUNDLED_WEIGHTS)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        split_by_room(args.export, folder := Path(name))
        splits = {"all rooms": "all", "steering": "train", "others": "val"}
        columns = {
            title: scores(args.weights, open_dataset(folder, split), args.seeds) for title, split in splits.items()
        }
        recipe, settings = Overrides(["recipes/finetune.gin", "data/scannet.gin"]), read_weights(args.weights).bindings
        for title, start in {"others, fine-tuned": args.weights, "others, from scratch": None}.items():
            train(Job(recipe, name, weights=start, settings=settings), folder / title, torch.device("cpu"))
            columns[title] = scores(folder / title / "weights.safetensors", open_dataset(folder, "val"), args.seeds)
    rows = [
        [row, *(f"{each[row]:.1f}" if row in each else "" for each in columns.values())] for row in columns["all rooms"]
    ]
    print_table(["AP@0.25", *columns], rows)
    print(f"\nThe targets on all rooms are {MAIN_TARGET} for {', '.join(MAIN_CLASSES)}, and {OVERALL_TARGET} for all.")


if __name__ == "__main__":
    main()
