"""PointNet++ with multi-scale grouping (Qi et al., 2017), on groups computed beforehand."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pcqa_models.layers.group_mlp import GroupMLP


def flat_rows(groups: Tensor, count: int) -> Tensor:
    """From indices [P, S, K] into each patch's `count` points, to rows of all patches."""
    return groups + count * torch.arange(groups.shape[0], device=groups.device)[:, None, None]


class SetAbstraction(nn.Module):
    """One level: an MLP on each point's features and offset from its centre, for each radius."""

    def __init__(
        self, channels: int, sizes: Sequence[int], widths: Sequence[Sequence[int]]
    ) -> None:
        super().__init__()
        self.sizes = list(sizes)
        self.mlps = nn.ModuleList(GroupMLP(3 + channels, each) for each in widths)
        self.channels = sum(each[-1] for each in widths)

    def forward(self, points: Tensor, groups: Tensor) -> Tensor:
        """`points` [P, N, 3 + C], position first, and `groups` [P, S, Σ K] → [P, S, 3 + C']."""
        centres = points[:, : groups.shape[1], :3]
        rows = flat_rows(groups, points.shape[1])
        scales = zip(self.mlps, rows.split(self.sizes, dim=-1), strict=True)
        pooled = [mlp(points.flatten(0, 1), centres, members) for mlp, members in scales]
        return torch.cat([centres, *pooled], dim=-1)


class PointEncoder(nn.Module):
    """`levels` gives each level's group `sizes` and MLP `widths`; `widths` is the global MLP's."""

    def __init__(
        self, channels: int, levels: Sequence[Mapping[str, Any]], widths: Sequence[int]
    ) -> None:
        super().__init__()
        self.levels = nn.ModuleList()
        for level in levels:
            abstraction = SetAbstraction(channels, level["sizes"], level["widths"])
            self.levels.append(abstraction)
            channels = abstraction.channels
        self.mlp = GroupMLP(3 + channels + 1, widths)

    def forward(self, points: Tensor, groups: Sequence[Tensor], log_radius: Tensor) -> Tensor:
        """`points` [P, N, 3 + C], each level's `groups` and `log_radius` [P] → [P, C']."""
        for level, level_groups in zip(self.levels, groups, strict=True):
            points = level(points, level_groups)
        patches, count, _ = points.shape
        points = torch.cat([points, log_radius[:, None, None].expand(-1, count, 1)], dim=-1)
        whole = torch.arange(patches * count, device=points.device).reshape(patches, 1, count)
        origins = points.new_zeros(patches, 1, 3)
        return self.mlp(points.flatten(0, 1), origins, whole)[:, 0]
