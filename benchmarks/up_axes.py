"""How often the up axis and the unit are inferred, asked for, or wrong.

python -m benchmarks.up_axes SCANNET_EXPORT SUNRGBD_EXPORT
"""

import argparse
import collections
import itertools

import numpy as np

from pgdet.cli.tables import print_table
from pgdet.datasets import open_dataset
from pgdet.survey import UnsettledFrameError
from pgdet.survey.frame import settle_frame
from pgdet.survey.orientation import UPRIGHT_AXES, yawing

_STORED = "z", "y", "-y"


def outcomes(clouds: list[np.ndarray], up: str) -> str:
    """Each cloud at the four quarter turns, where its walls are most like floors, and at four other turns."""
    rng, counts = np.random.default_rng(0), collections.Counter[str]()
    for pos, eighth in itertools.product(clouds, range(8)):
        yaw = eighth * np.pi / 4 + eighth % 2 * rng.uniform(-0.7, 0.7)
        try:
            frame, _ = settle_frame(rng.permutation(pos) @ (UPRIGHT_AXES[up] @ yawing(yaw)).T * 1000, None, None)
            counts["right" if (frame.up, frame.unit) == (up, "mm") else "wrong"] += 1
        except UnsettledFrameError:
            counts["asked"] += 1
    return " / ".join(str(counts[name]) for name in ("right", "asked", "wrong"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scannet")
    parser.add_argument("sunrgbd")
    rooms, frames = (
        [each.pos.numpy() for each in open_dataset(data, "all")] for data in vars(parser.parse_args()).values()
    )
    halves = [
        pos[(pos[:, axis] > np.median(pos[:, axis])) == side] for pos in rooms for axis in (0, 1) for side in (0, 1)
    ]
    kinds = {"whole rooms": rooms, "half rooms": halves, "depth frames": frames}
    rows = [[name, *(outcomes(clouds, up) for up in _STORED)] for name, clouds in kinds.items()]
    print_table(["right / asked / wrong", *(f"stored {up} up" for up in _STORED)], rows)


if __name__ == "__main__":
    main()
