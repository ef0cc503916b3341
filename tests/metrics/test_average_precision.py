import numpy as np
import pytest
import torch

from pgdet.metrics import AveragePrecision


def cubes(*xs):
    return torch.tensor([(x, 0, 0, 1, 1, 1, 0) for x in xs], dtype=torch.float64).reshape(-1, 7)


def score(*scenes, classes=1, threshold=0.25):
    """A scene is (x, score, label) of each detection and (x, label) of each true box."""
    metric = AveragePrecision(classes, [threshold])
    for found, true in scenes:
        found, true = torch.tensor(found).reshape(-1, 3), torch.tensor(true).reshape(-1, 2)
        metric.add(cubes(*found[:, 0]), found[:, 1], found[:, 2].long(), cubes(*true[:, 0]), true[:, 1].long())
    return metric.compute()


def test_area_under_the_envelope():
    # Hit, miss, miss, hit, hit: the precisions 1, 2/4 and 3/5 become 1, 3/5 and 3/5.
    found = [(0, 0.9, 0), (50, 0.8, 0), (0, 0.7, 0), (5, 0.6, 0), (10, 0.5, 0)]
    scores = score((found, [(0, 0), (5, 0), (10, 0), (15, 0)]))
    assert (scores.ap.item(), scores.recall.item()) == pytest.approx((2.2 / 4, 3 / 4))


def test_a_taken_box_has_no_second_best():
    assert score(([(0, 0.9, 0), (0.1, 0.8, 0)], [(0, 0), (0.4, 0)])).recall.item() == 0.5


def test_the_threshold_is_strict():
    assert score(([(0, 0.9, 0)], [(0, 0)]), threshold=1.0).ap.item() == 0


def test_a_class_without_truth_is_left_out_and_one_without_detections_is_zero():
    scores = score(([(0, 0.9, 0), (5, 0.9, 1)], [(0, 0), (9, 2)]), classes=3)
    np.testing.assert_array_equal(scores.ap, [[1, np.nan, 0]])
    assert scores.mean_ap.item() == 0.5
    assert scores.counts.tolist() == [1, 0, 1]


def test_scenes_without_boxes_or_detections_count():
    scores = score(([(0, 0.9, 0)], []), ([], [(0, 0)]), ([], []), ([(0, 0.5, 0)], [(0, 0)]))
    assert (scores.ap.item(), scores.recall.item()) == (0.25, 0.5)


def test_the_curve_is_the_best_precision_at_each_recall():
    truth = torch.tensor([[5.0 * place, 0, 0, 1, 1, 1, 0] for place in range(4)])
    found = torch.stack([truth[0], truth[0] + 50, truth[1]])
    metric = AveragePrecision(1)
    metric.add(found, torch.tensor([0.9, 0.8, 0.7]), torch.zeros(3).long(), truth, torch.zeros(4).long())
    scores = metric.compute()
    curve = dict(zip(scores.RECALLS.round(3), scores.precision[0, 0], strict=True))
    assert [curve[recall] for recall in (0, 0.25, 0.255, 0.5, 0.505, 1)] == pytest.approx([1, 1, 2 / 3, 2 / 3, 0, 0])
