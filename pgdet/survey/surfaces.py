"""Points on the faces of a mesh."""

import numpy as np
import torch
from torch_geometric.data import Data

_COARSE_EDGE, _COARSE_SHARE = 0.2, 0.1  # metres, and the share of the area in faces with a longer edge
_DENSITY = 1000  # points a square metre
_COUNT = 50_000, 20_000_000


class Surface:
    """The triangles of a scan with ``face``, in its own unit."""

    def __init__(self, mesh: Data) -> None:
        self.mesh, self.faces = mesh, mesh.face.numpy()
        first, second, third = (mesh.pos.numpy().take(corner, axis=0) for corner in self.faces)
        edges = second - first, third - first, third - second
        self.areas = np.nan_to_num(np.linalg.norm(np.cross(edges[0], edges[1]), axis=1) / 2, posinf=0)
        self.longest_edges = np.sqrt(np.max([np.einsum("ij,ij->i", edge, edge) for edge in edges], axis=0))

    def is_coarse(self, metres: float) -> bool:
        """Whether the vertices alone would leave holes, as on the walls of a drawn or simplified model."""
        return self.areas @ (self.longest_edges * metres > _COARSE_EDGE) > _COARSE_SHARE * self.areas.sum()

    def sample(self, metres: float = 0.0) -> Data:
        """Evenly spread points, and the vertices that are in no face.

        Without the ``metres`` in a unit, there are just enough to find the frame.
        """
        rng = np.random.default_rng(0)
        count = int(np.clip(_DENSITY * self.areas.sum() * metres**2 or len(self.mesh.pos) / 4, *_COUNT))
        corners = self.faces.repeat(rng.multinomial(count, self.areas / self.areas.sum()), axis=1)
        weights = rng.dirichlet(np.ones(3), count).T[..., None]
        loose = np.bincount(self.faces.ravel(), minlength=len(self.mesh.pos)) == 0

        def blend(values: np.ndarray) -> torch.Tensor:
            total = np.zeros((count, 3), values.dtype)
            for corner, weight in zip(corners, weights, strict=True):
                total += values.take(corner, axis=0) * weight
            return torch.from_numpy(np.vstack([total, values[loose]]))

        return Data(**{key: blend(self.mesh[key].numpy()) for key in ("pos", "color") if key in self.mesh})
