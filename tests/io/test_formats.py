import struct

import laspy
import numpy as np
import pye57
import pytest
import trimesh
from pypcd4 import Encoding, PointCloud

from pgdet import InputError
from pgdet.io import read_scan
from tests.helpers import ply_bytes

RNG = np.random.default_rng(0)
POS, COLOR = RNG.uniform(-5, 5, (50, 3)).round(3), RNG.integers(256, size=(50, 3))


def assert_reads(path, pos=POS, color=COLOR):
    scan = read_scan(path)
    np.testing.assert_allclose(scan.pos, pos, atol=1e-6, rtol=0)
    if color is None:
        assert "color" not in scan
    else:
        np.testing.assert_allclose(scan.color, color / 255, atol=1e-6)


def write_pcd(path, encoding):
    packed = (COLOR @ (1 << 16, 1 << 8, 1)).astype("u4")
    fields = ("x", "y", "z", "rgb"), (np.float32, np.float32, np.float32, np.uint32)
    PointCloud.from_points([*POS.T, packed], *fields).save(path, Encoding(encoding))


def write_las(path, color=COLOR * 257):
    las = laspy.create(point_format=3)
    las.header.offsets, las.header.scales = [5e5, 5e6, 0], [0.001] * 3
    las.x, las.y, las.z = (POS + las.header.offsets).T
    las.red, las.green, las.blue = color.T
    las.write(path)


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd(tmp_path, encoding):
    write_pcd(path := tmp_path / "a.pcd", encoding)
    assert_reads(path)
    content = path.read_bytes()
    for count, message in (b"POINTS 51", "cut short"), (b"POINTS 9000000000", "limit"):
        path.write_bytes(content.replace(b"POINTS 50", count))
        with pytest.raises(InputError, match=message):
            read_scan(path)


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_las(tmp_path, name):
    path, far = tmp_path / name, POS + np.array([5e5, 5e6, 0])
    for stored, color in (COLOR * 257, COLOR), (COLOR, COLOR), (COLOR * 0, None):
        write_las(path, stored)
        assert_reads(path, far, color)
    content = path.read_bytes()
    for count, message in (100_000_000, "cut short"), (4_000_000_000, "limit"):
        path.write_bytes(content[:107] + struct.pack("<I", count) + content[111:])
        with pytest.raises(InputError, match=message):
            read_scan(path)


def test_e57_scans_take_their_poses(tmp_path):
    fields = ["cartesianX", "cartesianY", "cartesianZ", "colorRed", "colorGreen", "colorBlue", "cartesianInvalidState"]
    invalid = np.arange(len(POS)) == 3
    scan = dict(zip(fields, [*POS.T.copy(), *COLOR.T.astype("u1"), invalid.astype("i1")], strict=True))
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        file.write_scan_raw(scan)
        file.write_scan_raw(scan, rotation=np.sqrt([0.5, 0, 0, 0.5]), translation=np.array([10.0, 20, 30]))
    x, y, z = (first := np.where(invalid[:, None], np.nan, POS)).T
    assert_reads(
        tmp_path / "a.e57", np.vstack([first, np.column_stack([10 - y, 20 + x, 30 + z])]), np.tile(COLOR, (2, 1))
    )


def test_glb_parts_lie_where_the_scene_puts_them(tmp_path):
    box, scene = trimesh.creation.box(), trimesh.Scene()
    box.visual.vertex_colors = COLOR[:8]
    for shift in 0, 10:
        scene.add_geometry(box, transform=trimesh.transformations.translation_matrix([shift, 0, 0]))
    scene.export(tmp_path / "a.glb")
    scan = read_scan(tmp_path / "a.glb")
    middles = scan.pos[scan.face].mean(0)[:, 0].sort().values
    assert (middles[:12].mean(), middles[12:].mean()) == (pytest.approx(0), pytest.approx(10))
    np.testing.assert_allclose(scan.color, np.tile(COLOR[:8], (2, 1)) / 255, atol=1e-6)


def test_obj_with_and_without_faces(tmp_path):
    vertices = "".join(
        f"v {x} {y} {z} {r / 255} {g / 255} {b / 255}\n" for x, y, z, r, g, b in np.hstack([POS, COLOR])[:4]
    )
    for faces in "", "f 1 2 3 4\n":
        (tmp_path / "a.obj").write_bytes(f"# B\xfcro\n{vertices}{faces}".encode("latin1"))
        assert_reads(tmp_path / "a.obj", POS[:4], COLOR[:4])
    assert read_scan(tmp_path / "a.obj").face.shape == (3, 2)


def test_ply_polygons_become_triangles(tmp_path):
    header = b"element face 2\nproperty uchar flags\nproperty list uchar int vertex_indices\nend_header"
    binary = b"".join(bytes([7, len(row)]) + np.array(row, ">i4").tobytes() for row in ([0, 1, 2], [3, 4, 5, 6]))
    for form, faces in ("ascii", b"7 3 0 1 2\n7 4 3 4 5 6\n"), ("binary_big_endian", binary):
        (tmp_path / "a.ply").write_bytes(ply_bytes(POS, form=form).replace(b"end_header", header) + faces)
        assert read_scan(tmp_path / "a.ply").face.T.tolist() == [[0, 1, 2], [3, 4, 5], [3, 5, 6]]
    (tmp_path / "a.ply").write_bytes(ply_bytes(POS[:6], form=form).replace(b"end_header", header) + faces)
    with pytest.raises(InputError, match="6 vertices"):
        read_scan(tmp_path / "a.ply")


def test_bin_files_of_another_layout_are_refused(tmp_path):
    np.hstack([POS, COLOR]).astype("f4").tofile(tmp_path / "a.bin")
    assert_reads(tmp_path / "a.bin")
    np.hstack([POS, COLOR[:, :1]])[:48].astype("f4").tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match="mmdetection3d"):
        read_scan(tmp_path / "a.bin")


def test_claims_past_the_limit_are_refused_from_the_header(tmp_path):
    (tmp_path / "a.ply").write_bytes(ply_bytes(POS).replace(b"vertex 50", b"vertex 200000001"))
    (tmp_path / "a.pts").write_text("200000001\n1 2 3\n")
    for name in "a.ply", "a.pts":
        with pytest.raises(InputError, match="past the limit"):
            read_scan(tmp_path / name)


def table(columns=(POS, COLOR), delimiter=" ", above="", end="\n", decimal=".", quote=""):
    rows = zip(*(column for block in columns for column in np.reshape(block, (len(POS), -1)).T), strict=True)
    cells = [[quote + str(cell).replace(".", decimal) + quote for cell in row] for row in rows]
    return above + "".join(delimiter.join(row) + end for row in cells)


NORMALS = POS / np.linalg.norm(POS, axis=1, keepdims=True)
TABLES = {
    "spaces": table(),
    "padded": table(delimiter="   ", above="\n\n", end=" \n\n"),
    "tabs and CRLF": table(delimiter="\t", end="\r\n"),
    "old Mac": table(end="\r"),
    "comma and space": table(delimiter=", "),
    "decimal commas": table(delimiter=";", decimal=",", above="\ufeffX;Y;Z;R;G;B\n"),
    "decimal commas and spaces": table(decimal=","),
    "quoted decimal commas": table(delimiter=",", decimal=",", quote='"'),
    "titles and empty rows": table(delimiter=",", above="Scan 3 of 12, 2026\n,,,,,\nx,y,z,red,green,blue\n")
    + ",,,,,\n",
    "CloudCompare": table((POS, COLOR, NORMALS), above="//X Y Z R G B Nx Ny Nz\n50\n"),
    "another order": table((COLOR[:, ::-1], POS[:, ::-1]), ",", "Blue,Green,Red,Z (m),Y (m),X (m)\n"),
    "pandas' index": table((range(50), POS, COLOR), ",", ",x,y,z,r,g,b\n"),
    "numbered points": table((range(1, 51), POS, COLOR)),
    "units in names": table((COLOR[:, 0] / 7, POS, COLOR / 255), ",", "Time,X_m,Y_m,Z_m,Rf,Gf,Bf\n"),
    "rows and columns": table((np.arange(50) // 7, np.arange(50) % 7, POS, COLOR)),
    "named points": table((["P"] * 50, POS, COLOR), ","),
    "intensity first": table((POS, -COLOR[:, 0] - 1, COLOR)),
    "normals first": table((POS, NORMALS, COLOR / 255)),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_tables_as_they_are_saved(tmp_path, text):
    (tmp_path / "A.TXT").write_bytes(text.encode())
    assert_reads(tmp_path / "A.TXT")


def test_pts_files_of_several_scans(tmp_path):
    (tmp_path / "a.pts").write_text(table((POS, -COLOR[:, 0] - 1, COLOR), above="50\n") * 2)
    assert_reads(tmp_path / "a.pts", np.tile(POS, (2, 1)), np.tile(COLOR, (2, 1)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table().encode("utf-16"), "UTF-8"),
        (table().encode() + b"1.5 2", "cut short"),
        (table().encode() + b"1 two 3 4 5 6\n", "'two'"),
        (table(above="51\n").encode(), "51 points"),
        (b"1,5;2;3\n1.5;2;3\n", "one decimal mark"),
        (b"1,234;987;12\n2,500;30;1\n", "thousands"),
        (b'"1,234.5";2;3;4;5;6\n' * 3, "thousands"),
        (b"one 2 3 4 5 6\n" + table().encode(), "'one'"),
        (b"time,u,v,w\n1.5,2.5,3.5,4.5\n", "which columns"),
        (b"Dear colleague,\n", "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tables_in_doubt_are_refused(tmp_path, content, message):
    (tmp_path / "a.pts").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_scan(tmp_path / "a.pts")
