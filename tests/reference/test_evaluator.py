import numpy as np
import pytest
import torch

from pgdet.boxes import iou
from pgdet.metrics import AveragePrecision


@pytest.fixture(params=["axis_aligned", "oriented"])
def recorded(request, reference):
    return dict(np.load(reference / "reference/evaluator" / f"{request.param}.npz"))


def test_average_precision_and_recall(recorded):
    metric = AveragePrecision(int(recorded["num_classes"]), recorded["iou_thresholds"])
    for scene in range(recorded["num_scenes"]):
        found, true = recorded["pred_scene"] == scene, recorded["gt_scene"] == scene
        arrays = [recorded[f"pred_{name}"][found] for name in ("boxes", "scores", "labels")]
        metric.add(*map(torch.from_numpy, [*arrays, recorded["gt_boxes"][true], recorded["gt_labels"][true]]))
    scores = metric.compute()
    np.testing.assert_allclose(scores.ap, recorded["ap"], rtol=0, atol=1e-6)
    np.testing.assert_allclose(scores.recall, recorded["recall"], rtol=0, atol=1e-6)
    np.testing.assert_allclose(scores.mean_ap, recorded["mean_ap_present"], rtol=0, atol=1e-6)
    np.testing.assert_allclose(scores.mean_recall, recorded["mean_recall_present"], rtol=0, atol=1e-6)


def test_iou(recorded):
    pairs = iou(np.float64(recorded["pred_boxes"]), recorded["gt_boxes"]).numpy()[tuple(recorded["pair_index"].T)]
    np.testing.assert_allclose(pairs, recorded["pair_iou_exact"], rtol=0, atol=1e-9)
    edges = iou(np.float64(recorded["edge_boxes_a"]), recorded["edge_boxes_b"]).diagonal()
    np.testing.assert_allclose(edges, recorded["edge_iou_exact"], rtol=0, atol=1e-9)
