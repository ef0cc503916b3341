import errno
import os

import pytest

from pgdet.io.files import write_whole


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_whole(tmp_path / "new/file", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*file"):
        write_whole(tmp_path / "new/file", b"new")
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == [b"old"]
