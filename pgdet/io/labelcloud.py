"""labelCloud's JSON: a file for each scan, and ``_classes.json`` with the classes and the format."""

import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pgdet.errors import InputError
from pgdet.io.files import read_json, reading, write_json
from pgdet.io.palette import class_color
from pgdet.io.stored_boxes import ScanLabels, StoredBox, class_name, from_angles

CLASSES_FILE = "_classes.json"
_RADIANS_PER_UNIT = {"centroid_abs": math.pi / 180, "centroid_rel": 1.0}
_SIDES = "length", "width", "height"


def holds_labels(path: Path) -> bool:
    """Whether it lists a box, even if a correction has left it malformed."""
    return path.is_file() and re.search(rb'"objects":\[(?!\])', _bare(path)) is not None


def read_labelcloud(folder: Path) -> list[ScanLabels]:
    files = _label_files(folder)
    radians, labels = _RADIANS_PER_UNIT.get(_format(folder, files), math.nan), []
    for path, content in files.items():
        with reading(path, "labelCloud's JSON"):
            boxes = [_box(each, radians, f"{path}, box {row + 1}") for row, each in enumerate(content["objects"])]
        # labelCloud goes by the stem, so a renamed pair of files still belongs together.
        suffix = Path(str(content.get("filename", ""))).suffix
        labels.append(ScanLabels(path.stem + suffix, boxes, path))
    return labels


def write_labelcloud(path: Path, scan: Path, records: list[dict[str, Any]], class_names: Sequence[str]) -> None:
    """Write ``Detections.records()`` in the folder's format, and add the classes to its list."""
    from scipy.spatial.transform import Rotation

    listing = path.with_name(CLASSES_FILE)
    config = read_json(listing, "labelCloud's JSON") if listing.exists() else {}
    form = _format(path.parent, {} if listing.exists() else _label_files(path.parent))
    if form not in _RADIANS_PER_UNIT:
        raise InputError(f"{path.parent}: its labels are in the format {form}, and pgdet writes only centroids")
    classes = config.setdefault("classes", [])
    listed = {class_name(each["name"]): each["name"] for each in classes}
    for name in class_names:
        if class_name(name) not in listed:
            number = 1 + max((each["id"] for each in classes), default=-1)
            classes.append({"name": name, "id": number, "color": f"#{bytes(class_color(number)).hex()}"})
    write_json(listing, {"default": 0, "type": "object_detection", **config, "format": form}, indent=4)

    objects = []
    for record in records:
        with warnings.catch_warnings(action="ignore"):  # In gimbal lock the angles are not unique, but still right.
            angles = Rotation.from_matrix(record["rotation"]).as_euler("xyz") / _RADIANS_PER_UNIT[form]
        angles = angles.round(8) % 360 if form == "centroid_abs" else angles
        objects.append(
            {
                "name": listed.get(class_name(record["label"]), record["label"]),
                "centroid": dict(zip("xyz", record["center"], strict=True)),
                "dimensions": dict(zip(_SIDES, record["size"], strict=True)),
                "rotations": dict(zip("xyz", angles.tolist(), strict=True)),
            }
        )
    write_json(path, {"folder": scan.parent.name, "filename": scan.name, "path": str(scan), "objects": objects}, 4)


def _content(path: Path) -> dict[str, Any]:
    content = read_json(path, "JSON", object_hook=lambda pairs: {key.lower(): value for key, value in pairs.items()})
    return content if isinstance(content, dict) else {}


def _bare(path: Path) -> bytes:
    return path.read_bytes().lower().translate(None, b"\0 \t\r\n")


def _label_files(folder: Path) -> dict[Path, dict[str, Any]]:
    """Other programs' files may lie there too, and need not be sound JSON."""
    paths = [path for path in sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]")) if b'"objects":' in _bare(path)]
    return {path: content for path in paths if "objects" in (content := _content(path))}


def _format(folder: Path, files: dict[Path, dict[str, Any]]) -> str:
    """Label files do not say whether their angles are degrees from 0 to 360 or radians from -pi to pi."""
    angles = [0.0]
    for path, content in files.items():
        with reading(path, "labelCloud's JSON"):
            angles += [float(angle) for each in content["objects"] for angle in each.get("rotations", {}).values()]
    degrees = np.nanmax(np.abs(angles)) > math.tau
    if (folder / CLASSES_FILE).exists():
        stated = str(_content(folder / CLASSES_FILE).get("format"))
        if degrees and stated == "centroid_rel":
            raise InputError(f"{folder / CLASSES_FILE}: centroid_rel means radians, but the labels have degrees")
        if stated in _RADIANS_PER_UNIT or not files:
            return stated
    if degrees or not any(angles):
        return "centroid_abs"
    if min(angles) < 0 and np.nanmax(np.abs(angles)) < 3.15:
        return "centroid_rel"
    raise InputError(
        f"{folder}: angles of at most {max(angles):g} may be degrees or radians. "
        f'Put labelCloud\'s {CLASSES_FILE} there, with "format": "centroid_abs" or "centroid_rel"'
    )


def _box(stored: dict[str, Any], radians: float, place: str) -> StoredBox:
    try:
        name = class_name("" if stored["name"] is None else str(stored["name"]))
        if "vertices" in stored:
            corners = np.array(stored["vertices"], float).reshape(8, 3)
            sides = (corners[[3, 1, 4]] - corners[0]).T
            size = np.linalg.norm(sides, axis=0)
            return StoredBox(name, corners.mean(0), size, sides / size.clip(1e-30), place)
        center, size, angles = (
            np.array([stored[group][key] for key in keys], float)
            for group, keys in (("centroid", "xyz"), ("dimensions", _SIDES), ("rotations", "xyz"))
        )
    except KeyError as error:
        raise InputError(f"{place.rpartition(', ')[2]} lacks {error}") from error
    return StoredBox(name, center, size, from_angles(angles * radians), place)
