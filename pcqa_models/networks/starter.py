"""The starter model: a small network on local statistics of patches. It is not from the thesis.

Codecs change the faintest variation of colour and shape, by a few grey levels or a fraction of a
voxel. A small image network trained on little data overlooks that, so this one is handed the
logarithms of local variances at several scales, and learns only what they mean.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pcqa.metrics.color import BT709
from pcqa_models.layers.decoders import Decoders
from pcqa_models.layers.pointnet import flat_rows

# Variances far below these do not count: for Y, Cb and Cr on 0–255, for unit normals, and for the
# height above the tangent plane and the distance from the centre, in patch radii.
FLOORS = (0.1, 0.1, 0.1, 1e-4, 1e-6, 1e-5)


class Starter(nn.Module):
    inputs = ("points", "colors", "normals", "log_radius", "groups_1")
    to_ycbcr: Tensor
    floors: Tensor

    def __init__(self, *, classes: int, sizes: Sequence[int], dim: int) -> None:
        super().__init__()
        self.sizes = list(sizes)
        self.register_buffer("to_ycbcr", torch.tensor(BT709).float(), persistent=False)
        self.register_buffer("floors", torch.tensor(FLOORS), persistent=False)
        channels = len(FLOORS) * len(sizes) + 2
        self.norm = nn.BatchNorm1d(channels)
        self.local = nn.Sequential(
            nn.Linear(channels, dim), nn.SiLU(), nn.Linear(dim, dim), nn.SiLU()
        )
        self.decoders = Decoders(dim, 2 * dim, classes)

    def describe(self, sample: Mapping[str, Tensor]) -> Tensor:
        """Each centre's log variances in its groups, its luma and its density, [B·P, S, C]."""
        colors = F.linear(sample["colors"].float(), self.to_ycbcr)
        points = torch.cat([colors, (sample["normals"].float() - 128) / 127, sample["points"]], -1)
        points, groups = points.flatten(0, 1), sample["groups_1"].flatten(0, 1)
        rows = flat_rows(groups, points.shape[1])
        centres = points[:, : groups.shape[1], None]  # [B·P, S, 1, 9]
        members = F.embedding(rows, points.flatten(0, 1))  # [B·P, S, Σ K, 9]
        offsets, normal = members[..., 6:] - centres[..., 6:], centres[..., 3:6]
        tilt = torch.linalg.cross(members[..., 3:6], normal.expand_as(offsets))  # of either sign
        squares = [(members[..., :3] - centres[..., :3]).square()]
        squares += [tilt.square().sum(-1, True), (offsets * normal).sum(-1, True).square()]
        squares += [offsets.square().sum(-1, True)]
        by_scale = torch.cat(squares, dim=-1).split(self.sizes, dim=2)
        variances = [(group.mean(dim=2) + self.floors).log() for group in by_scale]
        density = sample["log_radius"].reshape(-1, 1, 1).expand(-1, groups.shape[1], 1)
        return torch.cat([*variances, (centres[:, :, 0, :1] + 8).log(), density], dim=-1)

    def forward(self, sample: Mapping[str, Tensor]) -> dict[str, Tensor]:
        with torch.autocast(sample["points"].device.type, enabled=False):
            described = self.describe(sample)
        local = self.local(self.norm(described.flatten(0, 1)))
        pooled = local.reshape(sample["points"].shape[0], -1, local.shape[-1]).mean(dim=1)  # [B, D]
        return self.decoders(pooled)


Network = Starter
