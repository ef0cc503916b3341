"""One HTML page that needs no network.

It draws with WebGL itself: Plotly would add megabytes, and redo all points at each move of the slider.
"""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np

from pgdet.io.files import write_whole
from pgdet.io.palette import class_color, point_colors
from pgdet.view.picture import PITCH, YAW, Picture
from pgdet.view.wires import EDGES, MISSED, panels

_MOST_POINTS = 1_000_000


def write(picture: Picture, path: Path) -> None:
    write_whole(path, render(picture, _MOST_POINTS).encode())


def render(picture: Picture, most_points: int) -> str:
    pos, color, rows = picture.points(most_points)
    wires = panels(picture)
    if picture.point_labels is None:
        colors: Any = class_color
        clouds, labels = [_cloud(pos, color)], {wire.label for panel in wires.values() for wire in panel}
    else:
        own = picture.point_labels[rows].numpy()
        labels, colors = set(np.unique(own).tolist()), point_colors(len(picture.class_names)).tolist().__getitem__
        clouds = [_cloud(pos[own == label], color[own == label]) | {"label": label} for label in labels]
    content = {
        "title": picture.title,
        "bounds": picture.extent,
        "cut": picture.cut_height,
        "angles": {"yaw": YAW, "pitch": PITCH},
        "weakest": picture.weakest,
        "minScore": picture.min_score,
        "classes": [{"label": n, "name": picture.class_names[n], "color": colors(n)} for n in sorted(labels)],
        "clouds": clouds,
        "layers": [_cloud(layer.pos, layer.color) | {"name": layer.name} for layer in picture.layers],
        "panels": [{"title": title, "wires": [wire._asdict() for wire in own]} for title, own in wires.items()],
        "rays": [rays._asdict() for rays in picture.rays],
        "edges": EDGES,
        "missed": MISSED,
    }
    # With no "<" in it, a name cannot end the script that holds it.
    data = json.dumps(content, default=lambda array: array.astype(float).round(3).tolist()).replace("<", "\\u003c")
    frame, script = (Path(__file__).with_name(name).read_text("utf-8") for name in ("page.html", "page.js"))
    return frame.replace("{script}", script).replace("{data}", data, 1)


def _cloud(pos: np.ndarray, color: np.ndarray) -> dict[str, Any]:
    return {
        "pos": base64.b64encode(pos.astype("<f4").tobytes()).decode(),
        "color": base64.b64encode(color.tobytes()).decode(),
    }
