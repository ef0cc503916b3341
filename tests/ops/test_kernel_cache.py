import os
import subprocess
import sys

KERNEL = "from helper import step\nfrom pgdet.ops.kernels.jit import kernel\n@kernel\ndef run():\n    return step()"
HELPER = "from pgdet.ops.kernels.jit import inlined\n@inlined\ndef step():\n    return {}"


def result_and_hits(folder, value, **environment):
    (folder / "helper.py").write_text(HELPER.format(value))
    program = sys.executable, "-B", "-c", "from own import run; print(run(), len(run.stats.cache_hits))"
    return subprocess.check_output(program, cwd=folder, env=os.environ | environment, text=True).split()


def test_the_cache_follows_helpers_and_does_without_writable_folders(tmp_path):
    (tmp_path / "own.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # A file in a folder's place stops even root.
    home = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    assert [result_and_hits(tmp_path, value, **home) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
    assert result_and_hits(tmp_path, 2, **home | {"XDG_CACHE_HOME": str(tmp_path / "own.py")}) == ["2", "0"]
