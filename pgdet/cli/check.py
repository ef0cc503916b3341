"""``pgdet check``"""

import argparse

import torch

from pgdet.cli.arguments import data_hints
from pgdet.cli.entry import report
from pgdet.cli.tables import figures, print_table
from pgdet.datasets import open_dataset
from pgdet.errors import InputError
from pgdet.progress import with_progress
from pgdet.wiring import Overrides, configured


def run(args: argparse.Namespace) -> int:
    with configured(Overrides(args.gin_file, args.gin_param)):
        scenes = open_dataset(args.data, args.split, **data_hints(args))
    sizes, labels = [], []
    for index in with_progress(range(len(scenes)), "reading scenes"):
        try:
            scene = scenes[index]
        except (InputError, OSError) as error:
            report(error)
        else:
            sizes.append(scene.boxes[:, 3:6])
            labels.append(scene.labels)

    print(f"{scenes.description}: {len(sizes)} of {len(scenes)} scenes can be read")
    if sizes and scenes.classes:
        size, label = torch.cat(sizes), torch.cat(labels)
        own = {name: size[label == row] for row, name in enumerate(scenes.classes.names)}
        rows = [[name, str(len(each)), figures(each.mean(0), " x") * bool(len(each))] for name, each in own.items()]
        print_table(["class", "boxes", "mean size in m"], rows)
    return int(len(sizes) < len(scenes))
