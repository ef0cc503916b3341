"""OBJ and GLB files, through trimesh. All their parts are joined, each where the file places it."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from pgdet.errors import InputError
from pgdet.io.clouds.cloud import Cloud, require_within_limit


def read_mesh(path: Path) -> Cloud:
    import trimesh

    kind = path.suffix.lower()[1:]
    content = path.read_bytes()
    if kind == "obj":  # Only comments and names hold other than ASCII.
        content = content.decode("utf-8-sig", errors="replace").encode()
    elif b"KHR_draco_mesh_compression" in content:
        raise InputError("its meshes are compressed with Draco. Export it without that")
    scene = trimesh.load_scene(
        io.BytesIO(content), kind, trimesh.resolvers.FilePathResolver(str(path)), process=False, maintain_order=True
    )
    placed = [(matrix, scene.geometry[name]) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    placed = [(matrix, part) for matrix, part in placed if isinstance(part, trimesh.Trimesh | trimesh.PointCloud)]
    if not placed:
        raise InputError("the file holds no points")
    starts = np.cumsum([0, *(len(part.vertices) for _, part in placed)])
    require_within_limit(starts[-1])

    pos = np.vstack([part.vertices @ matrix[:3, :3].T + matrix[:3, 3] for matrix, part in placed])
    faces = [part.faces + start for (_, part), start in zip(placed, starts, strict=False) if hasattr(part, "faces")]
    colors = [color for _, part in placed if (color := _vertex_colors(part)) is not None]
    color = np.vstack(colors) if len(colors) == len(placed) else None
    plain = color is None or (color == color[0]).all()  # as trimesh gives for a material that it cannot find
    return Cloud(pos, None if plain else color, np.vstack(faces) if faces else None)


def _vertex_colors(part: Any) -> np.ndarray | None:
    visual = part.visual.to_color() if part.visual.kind == "texture" else part.visual
    if visual.kind is None or not len(visual.vertex_colors):
        return None
    return np.broadcast_to(visual.vertex_colors[..., :3], part.vertices.shape)
