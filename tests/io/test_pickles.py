import pickle

import numpy as np
import pytest

from pgdet import InputError
from pgdet.io.pickles import read_pickles


@pytest.mark.parametrize("protocol", range(6))
def test_plain_data_comes_back(tmp_path, protocol):
    content = {
        "a": np.arange(6.0).reshape(2, 3).T,
        "b": [np.int32(4), "c"],
        "d": np.array(["é"]),
        "e": np.empty((0, 7)),
    }
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(content, protocol) + pickle.dumps(7, protocol))
    np.testing.assert_equal(read_pickles(tmp_path / "a.pkl", 2), [content, 7])


def test_nothing_else_is_built(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    for content, message in (Touches(), "never runs its code"), (np.array([{}]), "only numbers and text"):
        (tmp_path / "a.pkl").write_bytes(pickle.dumps(content))
        with pytest.raises(InputError, match=message):
            read_pickles(tmp_path / "a.pkl")
    assert not (tmp_path / "touched").exists()
