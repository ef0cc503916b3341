import pytest
import torch

from pgdet.ops.fused_linear import linear


@pytest.mark.parametrize("halved", [False, True])
@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(1, 1, 1), (49, 3, 64), (101, 6, 70), (200, 131, 17)])
def test_small_whole_numbers_come_out_exactly(halved, rows, inputs, outputs):
    shapes = (rows, inputs), (outputs, inputs), (outputs,), (9, outputs)
    x, weight, bias, term = given = [torch.randint(-1, 2, shape).float().requires_grad_() for shape in shapes]
    sources, upstream = torch.randint(9, (rows,)), torch.randint(-2, 3, (rows, outputs)).float()
    with torch.autocast("cpu", torch.bfloat16, enabled=halved):
        out = linear(x, weight, bias, term, sources, compact=True).float()
    expected = x @ weight.T + bias + term[sources]
    ours, theirs = ([each, *torch.autograd.grad(each, given, upstream)] for each in (out, expected))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
