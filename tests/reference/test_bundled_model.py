import pytest
import torch

import pgdet
from benchmarks.real_rooms import MAIN_TARGET, OVERALL_TARGET, scores
from pgdet.datasets import open_dataset
from pgdet.io.benchmark_classes import SCANNET


def test_it_is_small_and_has_scannets_classes():
    assert pgdet.BUNDLED_WEIGHTS.stat().st_size <= 8e6 and pgdet.load().class_names == SCANNET.names


def test_it_finds_real_furniture(scannet):
    result = scores(pgdet.BUNDLED_WEIGHTS, open_dataset(scannet, "all"), 3)
    assert result["main classes"] >= MAIN_TARGET and result["all classes"] >= OVERALL_TARGET


# The numbers of chairs are model-labelled, from pictures of the scans.
@pytest.mark.parametrize(("name", "least"), [("office_chairs", 7), ("dot3d_1103_2__", 1), ("input_pc_sunrgbd", 4)])
def test_it_finds_the_chairs_in_users_scans(reference, name, least):
    records = pgdet.load()(reference / f"data/scans/ply/{name}.ply").records()
    assert least <= sum(record["label"] == "chair" for record in records) <= least + 3


@pytest.mark.parametrize("noise", [0.002, 0.015])
def test_it_finds_nothing_on_bare_walls_and_floors(noise):
    pos, side = torch.rand(50000, 3), torch.randint(5, (50000,))
    pos[torch.arange(50000), side // 2] = (side % 2).float()
    assert not pgdet.load()(pos * torch.tensor([5, 4, 2.5]) + noise * torch.randn_like(pos)).records()
