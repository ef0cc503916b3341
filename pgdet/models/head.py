"""From clusters to boxes."""

from collections.abc import Callable, Sequence

import torch
from torch.nn.functional import cross_entropy

from pgdet.boxes import aligned_iou
from pgdet.models.assignment import Assigner, nearest
from pgdet.models.classes import ObjectClasses
from pgdet.models.coders import DirectSizes, HeadingBins, SizeClusters
from pgdet.models.losses import Losses, as_balance, balanced_loss, mean_loss
from pgdet.models.records import Points, Proposals, Truth
from pgdet.nn import SharedMLP
from pgdet.wiring import part


@part("in_channels", "classes")
class BoxHead(torch.nn.Module):
    """Predicts a box, its objectness and its class from each cluster.

    The raw outputs are: objectness 2 (the second is "object"), centre offset 3, the heading coder's, the
    size coder's, and one for each class.

    Args:
        in_channels: Width of the clusters.
        classes: What is to be found.
        channels: Hidden widths.
        sizes: Makes the size coder.
        objectness_balance: How much a negative and a positive cluster count in the objectness loss.
        iou_weight: Weight of one minus the axis-aligned IoU, a term that VoteNet itself lacks.
    """

    def __init__(
        self,
        in_channels: int,
        classes: ObjectClasses,
        channels: Sequence[int] = (128, 128),
        sizes: Callable[[ObjectClasses], SizeClusters | DirectSizes] = SizeClusters,
        objectness_balance: tuple[float, float] = (0.2, 0.8),
        objectness_weight: float = 5.0,
        center_weight: float = 10.0,
        class_weight: float = 1.0,
        iou_weight: float = 0.0,
    ) -> None:
        super().__init__()
        self.heading, self.sizes, self.assigner = HeadingBins(), sizes(classes), Assigner()
        self.class_names = classes.names
        self.layout = [2, 3, self.heading.channels, self.sizes.channels, len(classes)]
        self.mlp = SharedMLP(in_channels, channels, sum(self.layout), bias=True)
        self.balance = as_balance("BoxHead.objectness_balance", objectness_balance)
        self.objectness_weight, self.center_weight = float(objectness_weight), float(center_weight)
        self.class_weight, self.iou_weight = float(class_weight), float(iou_weight)

    @property
    def predicts_yaw(self) -> bool:
        return self.heading.count > 1

    def output_rows(self) -> tuple[torch.nn.Module | None, list[tuple[str, str]]]:
        """The output layer, and for each row what it is about and what it gives of that, for fine-tuning."""
        rows = [("objectness", "no"), ("objectness", "yes"), *(("centre", axis) for axis in "xyz")]
        rows += [("heading", f"{row} of {self.heading.channels}") for row in range(self.heading.channels)]
        rows += self.sizes.rows(self.class_names)
        return self.mlp.output, rows + [(name, "class") for name in self.class_names]

    def forward(self, clusters: Points) -> Proposals:
        raw = self.mlp(clusters.x).to(clusters.pos.dtype)
        objectness, offset, heading, size, classes = raw.split(self.layout, dim=1)
        yaw = self.heading.decode(heading).unsqueeze(1)
        boxes = torch.cat([clusters.pos + offset, self.sizes.decode(size), yaw], dim=1)
        return Proposals(boxes, objectness.softmax(1)[:, 1], classes.softmax(1), clusters.batch, clusters.pos, raw)

    def loss(self, proposals: Proposals, truth: Truth) -> Losses:
        box, positive, negative = self.assigner(proposals.anchors, proposals.batch, truth)
        rows = positive.nonzero().squeeze(1)
        boxes, labels = truth.boxes[box[rows]], truth.labels[box[rows]]
        _, _, heading, size, classes = proposals.raw[rows].split(self.layout, dim=1)
        objectness = balanced_loss(proposals.raw[:, :2], positive, self.balance, positive | negative)

        # A positive is drawn to the true centre nearest to its prediction, and each true centre draws one.
        centers, true_centers = proposals.boxes[:, :3], truth.boxes[:, :3]
        with_truth, _, to_truth = nearest(centers, proposals.batch, true_centers, truth.batch)
        *_, from_truth = nearest(true_centers, truth.batch, centers, proposals.batch)

        losses = {
            "objectness": self.objectness_weight * objectness,
            "center": self.center_weight * (mean_loss(to_truth, positive[with_truth]) + mean_loss(from_truth)),
            **self.heading.loss(heading, boxes[:, 6]),
            **self.sizes.loss(size, boxes[:, 3:6], labels),
            "class": self.class_weight * mean_loss(cross_entropy(classes, labels, reduction="none")),
        }
        if self.iou_weight:
            predicted = torch.cat([centers[rows], self.sizes.decode(size, labels)], dim=1)
            losses["iou"] = self.iou_weight * mean_loss(1 - aligned_iou(predicted, boxes))
        return losses
