"""A still image, from where the page's camera starts."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from pgdet.io.palette import point_colors
from pgdet.view.picture import PITCH, YAW, Picture
from pgdet.view.plots import saved_figure
from pgdet.view.wires import EDGES, Wire, at_score, panels

_MOST_POINTS, _INCHES = 300_000, 10
_COS, _SIN, _LEVEL, _RISE = math.cos(YAW), math.sin(YAW), math.cos(PITCH), math.sin(PITCH)
# Right, up and towards the viewer, as columns.
_AXES = np.array([(_COS, _SIN, 0), (-_SIN * _RISE, _COS * _RISE, _LEVEL), (_SIN * _LEVEL, -_COS * _LEVEL, _RISE)]).T


def write(picture: Picture, path: Path) -> None:
    (pos, color, _), views = picture.points(_MOST_POINTS), panels(picture)
    views = {title: at_score(wires, picture.min_score) for title, wires in views.items()}
    shown = ((pos > picture.extent[0] - 0.3) & (pos < [*picture.extent[1, :2] + 0.3, picture.cut_height])).all(1)
    seen, color = pos[shown] @ _AXES, color[shown] / 255
    everything = np.vstack([seen, *(wire.corners @ _AXES for wires in views.values() for wire in wires)])
    (left, bottom, _), (right, top, _) = everything.min(0) - 0.1, everything.max(0) + 0.3
    order, shape = seen[:, 2].argsort(), np.clip((top - bottom) / (right - left), 0.4, 1.2)
    with saved_figure(path, _INCHES * len(views), _INCHES * shape + 0.4) as figure:
        for axes, (title, wires) in zip(figure.subplots(1, len(views), squeeze=False)[0], views.items(), strict=True):
            title = f"{picture.title}: {title.lower()}" if len(views) > 1 else picture.title
            axes.set(xlim=(left, right), ylim=(bottom, top), aspect=1, title=title)
            axes.axis("off")
            axes.scatter(*seen[order, :2].T, c=color[order], s=np.clip(6e5 / len(seen), 2, 30), linewidths=0)
            _draw_wires(axes, wires, picture.min_score, max(right - left, (top - bottom) / shape) / _INCHES)
            for _, spots, tints in picture.layers[:1]:
                below = spots[:, 2] < picture.cut_height
                axes.scatter(*(spots[below] @ _AXES)[:, :2].T, c=tints[below] / 255, s=12, linewidths=0)
        if picture.point_labels is not None:
            labels, palette = picture.point_labels.unique().tolist(), point_colors(len(picture.class_names)) / 255
            keys = [Patch(color=palette[label]) for label in labels]
            figure.legend(keys, [picture.class_names[label] for label in labels], loc="outside right upper")


def _draw_wires(axes: Axes, wires: list[Wire], min_score: float, metres_per_inch: float) -> None:
    written: list[Bbox] = []  # A name that would cover a better one is left out.
    for wire in wires:
        flat, tint = (wire.corners @ _AXES)[:, :2], np.array(wire.color) / 255
        style = "--" if wire.score < min_score else "-"
        axes.add_collection(LineCollection(list(flat[np.array(EDGES)]), colors=[tuple(tint)], linestyles=style))
        corner = flat[flat[:, 1].argmax()]
        place = Bbox.from_bounds(corner[0] / metres_per_inch, corner[1] / metres_per_inch, 0.075 * len(wire.text), 0.16)
        if not place.count_overlaps(written):
            written.append(place)
            backing = {"facecolor": "white", "alpha": 0.85, "pad": 1, "linewidth": 0}
            axes.text(corner[0], corner[1], wire.text, color=0.6 * tint, bbox=backing)
