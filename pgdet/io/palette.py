"""The colours that files give to classes."""

import colorsys


def class_color(label: int) -> tuple[int, ...]:
    """Red, green and blue in 0 to 255. Steps of the golden ratio keep neighbouring classes apart in hue."""
    return tuple(map(int, colorsys.hsv_to_rgb(label * 0.618 % 1, 0.65, 255)))
