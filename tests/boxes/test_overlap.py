import math

import numpy as np
import pytest
import torch

from pgdet import InputError
from pgdet.boxes import aligned_iou, iou
from tests import oracles

CUBE = (0, 0, 0, 1, 1, 1, 0)


def random_boxes(count, seed, yawed=True):
    rng = np.random.default_rng(seed)
    return rng.uniform((-1, -1, -1, 0.1, 0.1, 0.1, -7 * yawed), (1, 1, 1, 3, 3, 3, 7 * yawed), (count, 7))


@pytest.mark.parametrize("yawed", [True, False])
def test_iou_equals_shapely(yawed):
    a, b = random_boxes(30, 0, yawed), random_boxes(40, 1, yawed)
    np.testing.assert_allclose(iou(a, b), [[oracles.iou(p, q) for q in b] for p in a], atol=1e-12)


@pytest.mark.parametrize(
    "box",
    [
        (11.9, 3.26, -2.1, 0.31, 0.19, 0.38, 0),
        (0, 0, 0, 180.6, 136.4, 1, 0.956),
        (-24900, 40300, -250, 0.8, 1.5, 0.8, 0.4),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_box_equals_itself(box, dtype):
    boxes = torch.tensor([box], dtype=dtype)
    assert 1 - 1e-12 <= iou(boxes, boxes).item() <= 1


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ((0, 0, 0, 1, 1, 1, math.pi), 1),
        ((0, 0, 0, 1, 1, 1, math.pi / 4), math.sqrt(0.5)),
        ((0.5, 0.5, 0.5, 1, 1, 1, 0), 1 / 15),
        ((1, 0, 0, 1, 1, 1, math.pi / 2), 0),
        ((0, 0, 0, 0, 1, 1, 0), 0),
        ((0, 0, 0, -1, -1, 1, 0), 0),
    ],
)
def test_against_a_unit_cube(other, expected):
    assert iou([CUBE], [other]).item() == pytest.approx(expected, abs=1e-12)


def test_no_boxes_and_wrong_shapes():
    assert iou(torch.empty(0, 7), [CUBE]).shape == (0, 1)
    with pytest.raises(InputError, match=r"\(K, 7\)"):
        iou(torch.ones(2, 6), [CUBE])


def test_aligned_iou_equals_shapely():
    a, b = random_boxes(50, 0, yawed=False), random_boxes(50, 1, yawed=False)
    expected = [oracles.iou(p, q) for p, q in zip(a, b, strict=True)]
    np.testing.assert_allclose(aligned_iou(torch.from_numpy(a), torch.from_numpy(b)), expected, atol=1e-12)
