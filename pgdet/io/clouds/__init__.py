"""One reader for each format of scan. Each imports its library only when called."""

from pgdet.io.clouds.arrays import read_bin, read_numpy
from pgdet.io.clouds.e57 import read_e57
from pgdet.io.clouds.las import read_las
from pgdet.io.clouds.meshes import read_mesh
from pgdet.io.clouds.pcd import read_pcd
from pgdet.io.clouds.ply import read_ply
from pgdet.io.clouds.text import read_text

READERS = {
    ".ply": read_ply,
    ".pcd": read_pcd,
    **dict.fromkeys([".las", ".laz"], read_las),
    ".e57": read_e57,
    **dict.fromkeys([".obj", ".glb"], read_mesh),
    **dict.fromkeys([".xyz", ".xyzn", ".xyzrgb", ".pts", ".txt", ".csv", ".tsv", ".asc"], read_text),
    **dict.fromkeys([".npy", ".npz"], read_numpy),
    ".bin": read_bin,
}
