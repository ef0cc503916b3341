"""SUN RGB-D after the MATLAB step of VoteNet or mmdetection3d."""

from pathlib import Path

import numpy as np
from torch_geometric.data import Data

from pgdet.datasets.scenes import require_present
from pgdet.datasets.sunrgbd import SunRGBD, ToolboxBox, label_version, read_mat, sunrgbd_scene
from pgdet.errors import InputError
from pgdet.io.tables import ENCODING, read_names

_FOLDER = "sunrgbd_trainval"


class MatlabExport(SunRGBD):
    """``sunrgbd_trainval`` or its parent: ``depth/<id>.mat``, ``label`` or ``label_v1``, and ``*_data_idx.txt``."""

    hints = ("labels",)

    @staticmethod
    def lies_in(folder: Path) -> bool:
        return any(folder.glob("depth/*.mat")) or any(folder.glob(f"{_FOLDER}/depth/*.mat"))

    def __init__(self, folder: Path, split: str, labels: str | None = None) -> None:
        super().__init__()
        self.folder = folder = folder / _FOLDER if (folder / _FOLDER).is_dir() else folder
        version, self.labels = label_version({"v1": folder / "label_v1", "v2": folder / "label"}, labels, folder)
        self.names = sorted(path.stem for path in folder.glob("depth/[!.]*.mat"))
        if split != "all":
            if not (listing := folder / f"{split}_data_idx.txt").exists():
                raise InputError(f"{listing}: no such file. Pass --split all to use all frames")
            present, self.names = self.names, sorted(number.zfill(6) for number in read_names(listing))
            require_present(self.names, present, folder / "depth", listing)
        self.has_validation = (folder / "val_data_idx.txt").exists()
        self.description = f"SUN RGB-D with {version} labels, {split} split of {len(self)} frames"

    def get(self, index: int) -> Data:
        name = self.names[index]
        path = self.folder / f"depth/{name}.mat"
        (points,) = read_mat(path, "instance")
        if np.ndim(points) != 2 or points.shape[1] != 6:
            raise InputError(f"{path}: must have 6 columns, but has shape {np.shape(points)}")
        return sunrgbd_scene(name, points, read_label_file(self.labels / f"{name}.txt"))


def read_label_file(path: Path) -> list[ToolboxBox]:
    """A line has the class, an image box, and the centroid, coefficients and orientation. A file may be empty."""
    objects = []
    for number, line in enumerate(path.read_text(encoding=ENCODING, errors="replace").splitlines(), 1):
        if fields := line.split():
            try:
                values = np.array(fields[-12:], float).reshape(12).tolist()
            except ValueError as error:
                raise InputError(f"{path}: line {number} must be a class and 12 numbers") from error
            objects.append(ToolboxBox(" ".join(fields[:-12]), values[4:7], values[7:10], values[10:]))
    return objects
