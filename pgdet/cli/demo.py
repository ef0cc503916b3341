"""``pgdet demo``"""

import argparse
import dataclasses
import time

from pgdet.boxes import iou
from pgdet.cli.detect import detection_rows
from pgdet.cli.tables import print_table
from pgdet.datasets import SimulatedScans
from pgdet.inference import load
from pgdet.metrics import AveragePrecision
from pgdet.view import TrueBoxes


def run(args: argparse.Namespace) -> None:
    predictor = load(None, args.device, args.gin_file, args.gin_param)
    room = SimulatedScans("val", val_count=args.room + 1)[args.room]
    points = room.pos
    predictor(points, up="z", unit="m")  # The first call loads the kernels.
    start = time.perf_counter()
    found = predictor(points, up="z", unit="m")
    elapsed = time.perf_counter() - start

    print(f"A simulated scan that the model has not seen: {len(points):,} points, {len(room.boxes)} objects.\n")
    overlaps = iou(found.boxes, room.boxes) * (found.labels.unsqueeze(1) == room.labels)
    rows = [
        [*row, f"{max(best, default=0):.2f}"]
        for row, best in zip(detection_rows(found), overlaps.tolist(), strict=True)
    ]
    print_table(["object", "score", "centre", "size", "yaw", "IoU with truth"], rows)

    metric = AveragePrecision(len(found.class_names))
    metric.add(found.boxes, found.scores, found.labels, room.boxes, room.labels)
    scores = metric.compute()
    recalled = round(float((scores.recall[0] * scores.counts)[scores.counts > 0].sum()))
    print(f"\nFound {recalled} of {len(room.boxes)} in {1000 * elapsed:.0f} ms.", end=" ")
    print("mAP@0.25 {:.1f}, mAP@0.5 {:.1f}.".format(*100 * scores.mean_ap) if len(room.boxes) else "")
    if args.view:
        dataclasses.replace(found.picture, title=room.name, truth=TrueBoxes(room.boxes, room.labels)).save(args.view)
