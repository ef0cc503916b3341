import math

import numpy as np
import shapely
import torch

from pgdet.boxes import corners, holds_points, hulls, points_in_boxes
from tests import oracles


def test_yaw_is_counter_clockwise():
    bottom, top = corners([(10, 20, 1, 4, 2, 2, math.pi / 2)])[0].split(4)
    np.testing.assert_allclose(bottom, [(11, 18, 0), (11, 22, 0), (9, 22, 0), (9, 18, 0)])
    np.testing.assert_allclose(top - bottom, [(0, 0, 2)] * 4)


def test_hulls_equal_shapelys_bounds():
    boxes = torch.rand(20, 7, dtype=torch.float64) * 6
    for box, hull in zip(boxes, hulls(boxes), strict=True):
        np.testing.assert_allclose(oracles.footprint(hull).exterior.bounds, oracles.footprint(box).bounds)
        assert hull[6] == 0


def test_points_in_boxes_equal_shapely():
    boxes, pos = torch.rand(20, 7) * 2, torch.rand(1000, 3) * 2
    expected = np.stack(
        [
            shapely.contains_xy(oracles.footprint(b), *pos[:, :2].T.numpy())
            & (abs(pos[:, 2] - b[2]) < b[5] / 2).numpy()
            for b in boxes
        ],
        axis=1,
    )
    np.testing.assert_array_equal(points_in_boxes(pos, boxes), expected)
    for count in [0, *expected.sum(0).tolist(), 1001]:
        np.testing.assert_array_equal(holds_points(boxes, pos, count), expected.sum(0) >= count)
