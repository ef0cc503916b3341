import numpy as np
import pytest

from pgdet import InputError
from pgdet.io import read_scan, scan_from_array
from tests.helpers import ply_bytes

RNG = np.random.default_rng(0)
POS, COLOR = RNG.random((20, 3)) + np.array([5e5, 5e6, 300]), RNG.integers(256, size=(20, 3))


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_keeps_doubles_and_colour(tmp_path, form):
    (tmp_path / "ROOM.PLY").write_bytes(ply_bytes(POS, COLOR, form, "double"))
    scan = read_scan(tmp_path / "ROOM.PLY")
    np.testing.assert_array_equal(scan.pos, POS)
    np.testing.assert_allclose(scan.color, COLOR / 255, 1e-6)


@pytest.mark.parametrize(("old", "new"), [(b"\n", b"\r\n"), (b"\n", b"\n\n"), (b" ", b"\t"), (b" ", b"\n")])
def test_ascii_ply_takes_any_white_space(tmp_path, old, new):
    header, body = ply_bytes(POS, COLOR, "ascii", "double").split(b"end_header\n")
    (tmp_path / "room.ply").write_bytes(header + b"end_header\n" + body.replace(old, new))
    np.testing.assert_array_equal(read_scan(tmp_path / "room.ply").pos, POS)


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
def test_a_ply_cut_anywhere_is_refused(tmp_path, form):
    content = ply_bytes(POS, COLOR, form)
    for size in range(0, len(content) - 5, 7):
        (tmp_path / "room.ply").write_bytes(content[:size])
        with pytest.raises(InputError, match=r"room\.ply"):
            read_scan(tmp_path / "room.ply")


TRIANGLE_AND_QUAD = b"".join(bytes([size]) + np.arange(size, dtype="<i4").tobytes() for size in (3, 4))


@pytest.mark.parametrize(
    ("header", "tail"),
    [
        (b"element face 0\nelement camera 1\nproperty float view_px\n", bytes(4)),
        (b"element face 2\nproperty list uchar int vertex_indices\n", TRIANGLE_AND_QUAD),
        (b"comment B\xfcro\n", b"\n"),
    ],
    ids=["PCL's layout", "mixed polygons", "Latin-1 and a last newline"],
)
def test_binary_ply_as_programs_write_it(tmp_path, header, tail):
    content = ply_bytes(POS, COLOR, kind="double").replace(b"end_header", header + b"end_header") + tail
    (tmp_path / "room.ply").write_bytes(content)
    np.testing.assert_array_equal(read_scan(tmp_path / "room.ply").pos, POS)
    (tmp_path / "room.ply").write_bytes(content[:-9])
    with pytest.raises(InputError, match="cut short"):
        read_scan(tmp_path / "room.ply")


def test_ascii_ply_keeps_its_digits_whatever_type_it_declares(tmp_path):
    content = ply_bytes(POS, COLOR, "ascii", "double").replace(b"double", b"float").replace(b"\n", b"\r")
    (tmp_path / "room.ply").write_bytes(content)
    np.testing.assert_array_equal(read_scan(tmp_path / "room.ply").pos, POS)


def test_a_ply_with_unannounced_columns_is_refused(tmp_path):
    content = ply_bytes(POS, COLOR, "ascii").replace(b"property uchar blue\n", b"")
    (tmp_path / "room.ply").write_bytes(content)
    with pytest.raises(InputError, match="more values"):
        read_scan(tmp_path / "room.ply")


def test_numpy_files(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(POS))
    np.savez(tmp_path / "b.npz", anything=POS)
    np.savez(tmp_path / "c.npz", labels=COLOR, points=POS)
    for name in "a.npy", "b.npz", "c.npz":
        np.testing.assert_array_equal(read_scan(tmp_path / name).pos, POS)
    np.savez(tmp_path / "d.npz", first=POS, second=POS)
    with pytest.raises(InputError, match="first, second"):
        read_scan(tmp_path / "d.npz")


def test_pickled_arrays_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(InputError, match="Python objects"):
        read_scan(tmp_path / "a.npy")


@pytest.mark.parametrize("white", [1, 255, 65535])
def test_colour_ranges(white):
    np.testing.assert_allclose(scan_from_array(np.hstack([POS, COLOR / 255 * white])).color, COLOR / 255, 1e-6)


def test_normals_are_not_colours():
    assert "color" not in scan_from_array(np.hstack([POS, RNG.uniform(-1, 1, (20, 3))]))


@pytest.mark.parametrize(
    "change",
    [
        lambda mesh: mesh.replace(b"vertex 20", b"vertex 19"),
        lambda mesh: mesh.replace(b"double", b"float"),
        lambda mesh: mesh.replace(b"end_header\n", b"end_header\n\n"),
    ],
    ids=["too few rows", "other types", "a blank line"],
)
def test_a_mesh_that_disagrees_with_its_header_is_refused(tmp_path, change):
    faces = b"element face 2\nproperty list uchar int vertex_indices\nend_header"
    mesh = ply_bytes(POS, kind="double").replace(b"end_header", faces) + TRIANGLE_AND_QUAD
    (tmp_path / "room.ply").write_bytes(change(mesh))
    with pytest.raises(InputError, match="its header describes"):
        read_scan(tmp_path / "room.ply")
