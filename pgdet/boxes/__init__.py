"""Box geometry, overlap and suppression.

A box is ``(x, y, z, length, width, height, yaw)``: its geometric centre, its full size along its own axes,
and its turn about +z, counter-clockwise, in radians.
"""

from pgdet.boxes.containment import holds_points, points_in_boxes
from pgdet.boxes.geometry import Found, corners, hulls, turn, wrap_angle
from pgdet.boxes.overlap import aligned_iou, iou
from pgdet.boxes.suppression import nms

__all__ = [
    "Found",
    "aligned_iou",
    "corners",
    "holds_points",
    "hulls",
    "iou",
    "nms",
    "points_in_boxes",
    "turn",
    "wrap_angle",
]
