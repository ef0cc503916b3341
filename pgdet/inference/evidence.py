"""What a detector went by: its seeds, votes and rays, as layers of a picture."""

import dataclasses

import numpy as np
import torch
from torch import Tensor

from pgdet import ops
from pgdet.boxes import turn
from pgdet.models import Features, Trace
from pgdet.models.rays import RayClusters
from pgdet.view import CastRays, Picture, Spots

_BACKGROUND, _FOREGROUND, _VOTE = np.array([0, 90, 255]), np.array([255, 40, 0]), np.array([0, 160, 60])


class Evidence:
    """It collects the traces of a scan's tiles."""

    def __init__(self) -> None:
        self.seeds: list[Tensor] = []
        self.votes: list[Tensor] = []
        self.scores: list[Tensor] = []
        self.centers: list[Tensor] = []  # of the boxes that `rays` are of
        self.rays: list[CastRays] = []

    def add(self, trace: Trace, rows: Tensor, yaw: float = 0.0) -> None:
        """``rows`` are the proposals that were kept, and ``yaw`` turns the tile back."""

        def placed(pos: Tensor) -> Tensor:
            return turn(pos.cpu(), torch.tensor(yaw))

        self.seeds.append(placed(trace.features.seeds.pos))
        self.votes.append(placed(trace.votes.pos))
        self.scores += _foreground_scores(trace.features)
        if isinstance(clusters := trace.grouped, RayClusters):
            coarse, fine = clusters.rays.coarse, clusters.rays.fine
            for row in rows.unique().tolist():
                anchors = torch.cat([kind.pos[row][kind.on_surface[row]] for kind in (coarse, fine)])
                self.rays.append(
                    CastRays(*(placed(pos).numpy() for pos in (clusters.pos[row], coarse.pos[row, :, 0], anchors)))
                )
                self.centers.append(placed(trace.proposals.boxes[row, :3]))

    def added_to(self, picture: Picture) -> Picture:
        seeds, votes = torch.cat(self.seeds).numpy(), torch.cat(self.votes).numpy()
        share = torch.cat(self.scores).unsqueeze(1).numpy() if self.scores else np.zeros((len(seeds), 1))
        name = "Seeds, red for foreground" if self.scores else "Seeds"
        layers = [
            Spots(name, seeds, (_BACKGROUND + share * (_FOREGROUND - _BACKGROUND)).astype(np.uint8)),
            Spots("Votes", votes, np.tile(_VOTE.astype(np.uint8), (len(votes), 1))),
        ]
        rays = []
        if self.rays and picture.found is not None:
            rays = [self.rays[row] for row in ops.knn(torch.stack(self.centers), picture.found.boxes[:, :3], 1)[0]]
        return dataclasses.replace(picture, layers=layers, rays=rays)


def _foreground_scores(features: Features) -> list[Tensor]:
    """Those of the sampler that looked at the seeds, if one did."""
    scored = (each for each in features.scores if each is not None and torch.equal(each.index, features.seeds.index))
    return [each.x.float().softmax(1)[:, 1].cpu() for each in scored][:1]
