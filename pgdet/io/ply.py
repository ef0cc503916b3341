"""PLY files, through trimesh."""

import io
import re
from pathlib import Path

import numpy as np

from pgdet.errors import InputError


def read_ply(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The vertices' positions, and their colours if they have any."""
    from trimesh.exchange.ply import load_ply  # Slow to import, and needed by PLY files alone.

    content = path.read_bytes()
    if text := re.match(rb"(.{0,1000}?format\s+ascii.*?end_header[^\n]*\n)(.*)", content, re.S):
        content = text[1] + _one_row_to_a_line(*text.groups())
    loaded = load_ply(io.BytesIO(content), fix_texture=False, skip_materials=True, prefer_color="vertex")
    if "vertices" not in loaded:
        raise InputError("the file holds no points")
    color = loaded.get("vertex_colors")
    return loaded["vertices"], None if color is None else color[:, :3]


def _one_row_to_a_line(header: bytes, body: bytes) -> bytes:
    """trimesh counts on that, and does not notice when rows are missing. RealSense's viewer, for one, spreads a
    vertex over two lines."""
    words, rows, start = body.split(), [], 0
    for name, count, properties in re.findall(rb"^element\s+(\S+)\s+(\d+)(.*?)(?=^element|\Z)", header, re.S | re.M):
        are_lists = [kind == b"list" for kind in re.findall(rb"^property\s+(\S+)", properties, re.M)]
        for _ in range(int(count) if are_lists else 0):
            stop = start
            for is_list in are_lists:
                stop += 1 + (int(words[stop]) if is_list and stop < len(words) else 0)
            if not start < stop <= len(words):
                raise InputError(f"the file is cut short: its header promises {int(count)} {name.decode()} rows")
            rows.append(b" ".join(words[start:stop]))
            start = stop
    if start < len(words):
        raise InputError("the file holds more values than its header describes")
    return b"\n".join(rows)
