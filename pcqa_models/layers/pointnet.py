"""PointNet++ with multi-scale grouping (Qi et al., 2017), on groups computed beforehand."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class PooledMLP(nn.Module):
    """BatchNorm and ReLU after each linear layer, then the maximum over each group.

    The first linear layer is the caller's: it is cheaper before the points are grouped.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.linears = nn.ModuleList(nn.Linear(a, b, bias=False) for a, b in pairwise(widths))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths)

    def forward(self, grouped: Tensor) -> Tensor:
        """[G, K, C] → [G, C']"""
        rows = F.relu(self.norms[0](grouped.flatten(0, 1)), inplace=True)
        for linear, norm in zip(self.linears, self.norms[1:], strict=True):  # type: ignore[call-overload]
            rows = F.relu(norm(linear(rows)), inplace=True)
        return rows.unflatten(0, (-1, grouped.shape[1])).max(dim=1).values


class SetAbstraction(nn.Module):
    """One level: an MLP on each point's features and offset from its centre, for each radius."""

    def __init__(
        self, channels: int, sizes: Sequence[int], widths: Sequence[Sequence[int]]
    ) -> None:
        super().__init__()
        self.sizes = list(sizes)
        self.firsts = nn.ModuleList(nn.Linear(3 + channels, w[0], bias=False) for w in widths)
        self.mlps = nn.ModuleList(PooledMLP(w) for w in widths)
        self.channels = sum(w[-1] for w in widths)

    def forward(self, points: Tensor, groups: Tensor) -> Tensor:
        """`points` [P, N, 3 + C], position first, and `groups` [P, S, Σ K] → [P, S, 3 + C']."""
        patches, count, _ = points.shape
        centres = points[:, : groups.shape[1], :3]
        rows = groups + count * torch.arange(patches, device=groups.device)[:, None, None]
        pooled = [centres]
        for first, mlp, group in zip(
            self.firsts, self.mlps, rows.split(self.sizes, -1), strict=True
        ):
            # W·[p − c, f] = W·[p, f] − W·[c, 0]: one product per point, not one per group member.
            per_point = first(points).flatten(0, 1)
            per_centre = F.linear(centres, first.weight[:, :3]).flatten(0, 1)  # type: ignore[index]
            grouped = (
                F.embedding(group.flatten(0, 1), per_point) - per_centre[:, None]
            )  # [P·S, K, C]
            pooled.append(mlp(grouped).unflatten(0, (-1, groups.shape[1])))
        return torch.cat(pooled, dim=-1)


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
        self.first = nn.Linear(3 + channels + 1, widths[0], bias=False)
        self.mlp = PooledMLP(widths)
        self.channels = widths[-1]

    def forward(self, points: Tensor, groups: Sequence[Tensor], log_radius: Tensor) -> Tensor:
        """`points` [P, N, 3 + C], each level's `groups` and `log_radius` [P] → [P, C']."""
        for level, level_groups in zip(self.levels, groups, strict=True):
            points = level(points, level_groups)
        scale = log_radius[:, None, None].expand(-1, points.shape[1], 1)
        return self.mlp(self.first(torch.cat([points, scale], dim=-1)))
