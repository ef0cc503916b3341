import pytest
import torch

from pgdet.boxes import nms
from tests import oracles


def overlap(better, box, shape, measure):
    a, b = (oracles.footprint(each) if shape == "box" else oracles.footprint(each).envelope for each in (better, box))
    (low_a, high_a), (low_b, high_b) = (
        (0, 1) if shape == "footprint" else (each[2] - each[5] / 2, each[2] + each[5] / 2) for each in (better, box)
    )
    common = a.intersection(b).area * max(0, min(high_a, high_b) - max(low_a, low_b))
    own = b.area * (high_b - low_b)
    return common / (own if measure == "cover" else own + a.area * (high_a - low_a) - common)


@pytest.mark.parametrize("shape", ["box", "hull", "footprint"])
@pytest.mark.parametrize("measure", ["iou", "cover"])
@pytest.mark.parametrize("classes", [None, 3])
def test_equals_a_greedy_loop(shape, measure, classes):
    boxes, scores = torch.rand(60, 7) * 2 + 0.3, torch.rand(60)
    labels = torch.randint(classes or 1, (60,))
    before, kept = boxes.tolist(), []
    for row in scores.argsort(descending=True).tolist():
        rivals = [other for other in kept if labels[other] == labels[row]]
        if all(overlap(before[other], before[row], shape, measure) <= 0.25 for other in rivals):
            kept.append(row)
    assert 1 < len(kept) < 60
    assert nms(boxes, scores, 0.25, labels if classes else None, shape, measure).tolist() == kept


def test_no_boxes():
    assert nms(torch.empty(0, 7), torch.empty(0), 0.25).tolist() == []
