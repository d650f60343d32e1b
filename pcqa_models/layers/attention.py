"""Patch attention: Ψ and its symmetric form Ψ* (eq. 3.14), also written Θ and Θ* in §5.2."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class AttentionBlock(nn.Module):
    """A post-norm transformer block without positions, so the order of tokens does not matter."""

    def __init__(self, dim: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.query = nn.Linear(dim, dim)
        self.key_value = nn.Linear(dim, 2 * dim)
        self.out = nn.Sequential(nn.Linear(dim, dim), nn.Dropout(dropout))
        self.attention_norm = nn.LayerNorm(dim)
        self.feed_forward = nn.Sequential(
            nn.Linear(dim, hidden),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, dim),
            nn.Dropout(dropout),
        )
        self.feed_forward_norm = nn.LayerNorm(dim)

    def forward(self, target: Tensor, source: Tensor) -> Tensor:
        """`target` [B, T, D] attends to `source` [B, T', D]."""
        query, key, value = (
            tokens.unflatten(-1, (self.heads, -1)).transpose(1, 2)  # [B, heads, T, D / heads]
            for tokens in (self.query(target), *self.key_value(source).chunk(2, dim=-1))
        )
        dropout = self.dropout if self.training else 0.0
        attended = F.scaled_dot_product_attention(query, key, value, dropout_p=dropout)
        target = self.attention_norm(target + self.out(attended.transpose(1, 2).flatten(2)))
        return self.feed_forward_norm(target + self.feed_forward(target))


class SymmetricAttention(nn.Module):
    """One block for each direction, shared by every pair of streams."""

    def __init__(self, dim: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.there = AttentionBlock(dim, heads, hidden, dropout)
        self.back = AttentionBlock(dim, heads, hidden, dropout)

    def forward(self, pairs: list[tuple[Tensor, Tensor]]) -> Tensor:
        """MEAN(Ψ*(a, b)), [B, pairs, D], for each pair of token sequences [B, T, D]."""
        first, second = (
            torch.stack(side, dim=1).flatten(0, 1) for side in zip(*pairs, strict=True)
        )
        attended = (self.there(first, second) + self.back(second, first)) / 2  # [B·pairs, T, D]
        return attended.mean(dim=1).unflatten(0, (-1, len(pairs)))
