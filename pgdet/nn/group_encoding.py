"""Group Contextual Encoding."""

import math

import torch
from torch import Tensor
from torch_geometric.utils import to_dense_batch

from pgdet.errors import InputError, require_choice, require_count
from pgdet.ops.layout import Layout, layout_of


class GroupContextualEncoding(torch.nn.Module):
    r"""The layer of *Group Contextual Encoding for 3D Point Clouds* (Liu et al., NeurIPS 2020).

    Each point's features are cut into ``groups`` sub-vectors :math:`\mathbf{x}` of width :math:`D`, which share one
    book of code words :math:`\mathbf{c}_k`. Summed over a scene, their weighted residuals

    .. math::
        \mathbf{e}_k = \sum_{\mathbf{x}} \mathrm{softmax}_k(s_k \lVert \mathbf{x} - \mathbf{c}_k \rVert^2)
        (\mathbf{x} - \mathbf{c}_k)

    give :math:`D` gates :math:`\gamma`, which scale the features. The residuals themselves are never built.

    ==============  ==========================  ==================================  ================================
    ``form``        channel of element d of g   gates                               with no code words
    ==============  ==========================  ==================================  ================================
    ``"released"``  d G + g                     sigmoid(W unit(ReLU(e)) + b)        the features' own mean
    ``"paper"``     g D + d                     sigmoid(W sum_k ReLU(BN(e_k)))      sigmoid(W mean)
    ==============  ==========================  ==================================  ================================

    Args:
        channels: Width of the input and the output.
        codewords: K. With 0 the layer is the paper's global average pooling.
        groups: G, a divisor of ``channels``. With 1 it is EncNet's encoding layer.
        shuffle: Whether channel d G + g first moves to g D + d, where it stays.
        form: The authors' code, or their Eq. 1 and 2 with EncNet's batch norm over each code word.

    Shapes:
        ``x`` (N, channels) and ``batch`` (N,) to (N, channels).
    """

    def __init__(
        self, channels: int, codewords: int = 8, groups: int = 12, shuffle: bool = False, form: str = "released"
    ) -> None:
        super().__init__()
        require_count("GroupContextualEncoding", 0, codewords=codewords)
        require_count("GroupContextualEncoding", groups=groups)
        require_choice("GroupContextualEncoding.form", form, ("released", "paper"))
        require_choice("GroupContextualEncoding.shuffle", shuffle, (True, False))
        if channels % groups:
            raise InputError(f"GroupContextualEncoding.groups = {groups} must divide the width {channels}")
        self.count, self.groups, self.shuffle, self.released = codewords, groups, shuffle, form == "released"
        width = channels // groups
        if codewords:
            bound = 1 / math.sqrt(codewords * width)
            self.codewords = torch.nn.Parameter(torch.empty(codewords, width).uniform_(-bound, bound))
            self.scale = torch.nn.Parameter(torch.empty(codewords).uniform_(-1, 0))  # minus the paper's s
        if not self.released:
            self.norm = torch.nn.BatchNorm1d(codewords) if codewords else torch.nn.Identity()
            self.linear = torch.nn.Linear(width, width, bias=False)
        elif codewords:
            self.linear = torch.nn.Linear(codewords * width, width)

    def forward(self, x: Tensor, batch: Tensor | None = None) -> Tensor:
        if self.shuffle:
            x = x.unflatten(1, (-1, self.groups)).transpose(1, 2).flatten(1)
        if len(x) == 0:
            return x
        scene, count = _ragged_scenes(x, batch)
        if scene is not None:
            return x * self._gates(*to_dense_batch(x, scene, batch_size=count)).to(x.dtype)[scene]
        scenes = x.unflatten(0, (count, -1))
        return (scenes * self._gates(scenes, x.new_ones(scenes.shape[:2])).to(x.dtype).unsqueeze(1)).flatten(0, 1)

    def encode(self, scenes: Tensor, real: Tensor) -> Tensor:
        """The residual sums e (B, K, D) of padded ``scenes`` (B, N, channels), whose ``real`` (B, N) rows count."""
        with torch.autocast(scenes.device.type, enabled=False):  # The expanded square needs float32.
            scenes, words = scenes.to(self.codewords.dtype), self.codewords
            if self.released:
                scenes = scenes.unflatten(2, (-1, self.groups)).transpose(2, 3)
            x = scenes.reshape(len(scenes), -1, words.size(1))
            lengths = torch.linalg.vector_norm(x, dim=2).square().unsqueeze(1)
            squares = lengths + words.square().sum(1, keepdim=True) - 2 * words @ x.transpose(1, 2)
            weights = (self.scale.unsqueeze(1) * squares).softmax(1)
            weights = weights * real.repeat_interleave(self.groups, dim=1).unsqueeze(1)
            return weights @ x - weights.sum(2, keepdim=True) * words

    def _gates(self, scenes: Tensor, real: Tensor) -> Tensor:
        """One for each scene and channel."""
        if not self.count:
            mean = scenes.sum(1) / real.sum(1, keepdim=True)
            if self.released:
                return mean
            summary = mean.unflatten(1, (self.groups, -1)).mean(1)
        elif self.released:
            summary = torch.nn.functional.normalize(self.encode(scenes, real).relu().flatten(1), eps=1e-8)
        else:
            summary = self.norm(self.encode(scenes, real)).relu().sum(1)
        gates = self.linear(summary).sigmoid()
        return gates.repeat_interleave(self.groups, dim=1) if self.released else gates.repeat(1, self.groups)


@torch.compiler.disable
def _ragged_scenes(x: Tensor, batch: Tensor | None) -> tuple[Tensor | None, int]:
    """Each row's scene, unless all scenes have one size, and their count. An empty one must enter no statistics."""
    sizes = list(filter(None, layout_of(x, batch).sizes))
    return Layout.of_sizes(sizes, x.device).batch() if len(set(sizes)) > 1 else None, len(sizes)
