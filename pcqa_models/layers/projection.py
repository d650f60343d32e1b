"""Bringing encoders' features to the attention's width."""

from collections.abc import Iterable, Mapping

from torch import Tensor, nn


class Projection(nn.Module):
    """One linear layer for all streams, then a BatchNorm for each.

    A shared BatchNorm would train on each stream's own statistics but evaluate on a blend of them.
    """

    def __init__(self, streams: Iterable[str], channels: int, dim: int) -> None:
        super().__init__()
        self.linear = nn.Linear(channels, dim, bias=False)
        self.norms = nn.ModuleDict({name: nn.BatchNorm1d(dim) for name in streams})

    def forward(self, features: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """[B, T, C] → [B, T, D] for each stream."""
        return {
            name: self.norms[name](self.linear(tokens).transpose(1, 2)).transpose(1, 2)
            for name, tokens in features.items()
        }
