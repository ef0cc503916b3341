"""The colours that files and pictures give to classes: red, green and blue in 0 to 255."""

import colorsys

import numpy as np


def class_color(label: int) -> tuple[int, ...]:
    """Steps of the golden ratio keep neighbouring classes apart in hue. Red is left out, since it marks a miss."""
    return tuple(map(int, colorsys.hsv_to_rgb(0.08 + 0.8 * (label * 0.618 % 1), 0.8, 230 - 45 * (label % 3 == 2))))


def point_colors(class_count: int) -> np.ndarray:
    """(class_count, 3) uint8. The first class of points is "unannotated", and grey."""
    return np.array([(150, 150, 150), *map(class_color, range(1, class_count))], np.uint8)
