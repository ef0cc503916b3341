import importlib
import sys

import numba

from pgdet.ops.kernels import jit

KERNEL = "from helper import step\nfrom pgdet.ops.kernels.jit import kernel\n@kernel\ndef run():\n    return step()"
HELPER = "from pgdet.ops.kernels.jit import inlined\n@inlined\ndef step():\n    return {}"


def result_and_hits(folder, value):
    """As in a new process, which has only the disk to remember by."""
    (folder / "helper.py").write_text(HELPER.format(value))
    importlib.invalidate_caches()
    jit._digest.cache_clear()
    try:
        run = importlib.import_module("own").run
        return run(), len(run.stats.cache_hits)
    finally:
        del sys.modules["own"], sys.modules["helper"]


def test_the_cache_follows_helpers_and_does_without_writable_folders(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # A file in a folder's place stops even root.
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert [result_and_hits(tmp_path, value) for value in (1, 1, 2)] == [(1, 0), (1, 1), (2, 0)]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "own.py"))
    assert result_and_hits(tmp_path, 2) == (2, 0)
