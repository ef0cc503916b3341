"""Slow, literal definitions."""

import numpy as np
import shapely
import shapely.affinity


def squared_distances(pos, point):
    x, y, z = ((pos - point) ** 2).T
    return x + y + z


def fps(pos, count):
    nearest, picks = np.full(len(pos), np.inf, np.float32), []
    for _ in range(min(count, len(pos))):
        picks.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, squared_distances(pos, pos[picks[-1]]))
        nearest[picks[-1]] = -1
    return picks


def ball(pos, center, radius, limit):
    return np.flatnonzero(squared_distances(pos, center) < np.float32(radius) ** 2)[:limit].tolist()


def nearest(pos, query, k):
    return np.argsort(squared_distances(pos, query), kind="stable")[:k].tolist()


def footprint(box):
    x, y, _, length, width, _, yaw = map(float, box)
    rectangle = shapely.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
    return shapely.affinity.rotate(rectangle, yaw, origin=(x, y), use_radians=True)


def iou(a, b):
    height = min(a[2] + a[5] / 2, b[2] + b[5] / 2) - max(a[2] - a[5] / 2, b[2] - b[5] / 2)
    common = footprint(a).intersection(footprint(b)).area * max(height, 0)
    return common / (np.prod(a[3:6]) + np.prod(b[3:6]) - common)
