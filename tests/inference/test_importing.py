import collections
import re

import numpy as np
import pytest
import torch

from pgdet import InputError
from pgdet.inference import import_checkpoint

calls = []


class Logbook:
    def __reduce__(self):
        return note, ("unpickled",)


def note(text):
    calls.append(text)


def load(reference, case, key):
    return torch.load(reference / "reference" / case / "checkpoint.pth", weights_only=True)[key]


def imported(tmp_path, content, **options):
    torch.save(content, tmp_path / "checkpoint.pth")
    return import_checkpoint(tmp_path / "checkpoint.pth", **options).tensors


def test_pickled_extras_are_skipped_and_never_run(reference, tmp_path):
    state = load(reference, "mmdet3d_votenet_scannet", "state_dict")
    extras = {"message_hub": collections.OrderedDict(log=Logbook(), losses=np.ones(3), best=np.float64(1))}
    parallel = {f"module.{key}": value for key, value in state.items()}
    torch.testing.assert_close(imported(tmp_path, {"state_dict": parallel, **extras}), imported(tmp_path, state))
    assert calls == []


def test_the_old_file_format_runs_no_code_either(tmp_path):
    torch.save({"state_dict": {}, "log": Logbook()}, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    with pytest.raises(InputError, match="without running its code"):
        import_checkpoint(tmp_path / "old.pth")
    assert calls == []


def test_mmdetection3ds_early_keys(reference, tmp_path):
    state = load(reference, "mmdet3d_votenet_scannet", "state_dict")
    early = {re.sub(r"shared_convs\.layer", "", key): value for key, value in state.items()}
    for kind in "weight", "bias":
        scores, geometry = (early.pop(f"bbox_head.conv_pred.conv_{name}.{kind}") for name in ("cls", "reg"))
        early[f"bbox_head.conv_pred.conv_out.{kind}"] = torch.cat([scores[:2], geometry, scores[2:]])
    torch.testing.assert_close(imported(tmp_path, early), imported(tmp_path, state, heading="cw"))


def test_mmdetection3ds_heading_sign_is_never_guessed(reference, tmp_path):
    state = load(reference, "mmdet3d_votenet_scannet", "state_dict")
    for name, rows in ("cls", 12), ("reg", 67):  # as on SUN RGB-D
        for key in (f"bbox_head.conv_pred.conv_{name}.{kind}" for kind in ("weight", "bias")):
            state[key] = state[key][:rows]
    with pytest.raises(InputError, match="--heading"):
        imported(tmp_path, state)
    stored = state["bbox_head.conv_pred.conv_reg.bias"]
    first_bin = {sign: imported(tmp_path, state, heading=sign)["head.mlp.output.bias"][5 + 1] for sign in ("cw", "ccw")}
    assert first_bin == {"ccw": stored[3 + 1], "cw": stored[3 + 11]}


def test_scan2cap_equals_its_renamed_copy_and_needs_its_sizes(reference, tmp_path):
    folder = reference / "data/weights/scan2cap"
    weights = import_checkpoint(folder / "PRETRAIN_VOTENET_XYZ.pth", folder / "scannet_reference_means.npz")
    torch.testing.assert_close(
        weights.tensors, imported(tmp_path, load(reference, "votenet_scannet_trained", "model_state_dict"))
    )
    with pytest.raises(InputError, match="--mean-sizes"):
        import_checkpoint(folder / "PRETRAIN_VOTENET_XYZ.pth")
    np.save(tmp_path / "sizes.npy", np.ones((10, 3)))
    with pytest.raises(InputError, match="18 rows"):
        import_checkpoint(folder / "PRETRAIN_VOTENET_XYZ.pth", tmp_path / "sizes.npy")


def test_a_missing_tensor_is_named(reference, tmp_path):
    state = load(reference, "votenet_scannet", "model_state_dict")
    del state["vgen.bn1.running_var"]
    with pytest.raises(InputError, match=r"voting.*running_var"):
        imported(tmp_path, state)
