"""`GroupMLP`'s forward and backward passes under batch statistics, in chunks of groups.

BatchNorm needs sums over the whole batch, so each layer is one sweep over the chunks in each
direction. Only the inner layers' outputs are kept between them: the first is gathered again, and
the last, the widest, is multiplied out again.

With z a layer's linear output, y = scale · z + shift its BatchNorm, and R rows in all,

    ∂β = Σ ∂y        ∂γ = Σ ∂y · (z − μ) / σ
    ∂z = scale · (∂y − ∂β / R − ∂γ / R · (z − μ) / σ)
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

EPS = 1e-5
CPU_CHUNK = 1 << 19  # values of the widest layer: a few such arrays fit the processor's cache
GPU_CHUNK = 1 << 27  # few enough launches, and a bound on memory


class Statistics(NamedTuple):
    mean: Tensor
    variance: Tensor
    inverse_deviation: Tensor
    scale: Tensor
    shift: Tensor


class GroupPasses:
    """Layers count from 0; `weights[n - 1]` leads into layer n. Products are taken in `dtype`."""

    def __init__(
        self,
        groups: Tensor,
        per_point: Tensor,
        per_centre: Tensor,
        weights: Sequence[Tensor],
        gammas: Sequence[Tensor],
        betas: Sequence[Tensor],
        dtype: torch.dtype,
    ) -> None:
        self.groups, self.per_point, self.per_centre = groups, per_point, per_centre
        self.last, self.dtype = len(weights), dtype
        # The maximum commutes with the last BatchNorm where γ ≥ 0. Moving γ's sign into the weights
        # makes that so, and then only the pooled values need normalising.
        self.sign = torch.where(gammas[-1] < 0, -1.0, 1.0).to(per_point)
        self.weights = [w.to(dtype) for w in (*weights[:-1], weights[-1] * self.sign[:, None])]
        self.gammas, self.betas = [*gammas[:-1], gammas[-1].abs()], betas
        values = CPU_CHUNK if groups.is_cpu else GPU_CHUNK
        step = max(values // (groups.shape[1] * max(map(len, gammas))), 1)
        self.chunks = [slice(start, start + step) for start in range(0, len(groups), step)]
        self.kept: dict[tuple[int, int], Tensor] = {}
        self.stats: list[Statistics] = []

    @property
    def statistics(self) -> list[Statistics]:
        """Of the layers as the caller wrote them, without the sign."""
        return [*self.stats[:-1], self.stats[-1]._replace(mean=self.stats[-1].mean * self.sign)]

    def forward(self) -> Tensor:
        """The pooled activations [G, C]."""
        maxima = []
        for layer, (gamma, beta) in enumerate(zip(self.gammas, self.betas, strict=True)):
            sums = []
            for chunk in self.chunks:
                z = self._linear(layer, chunk)
                sums.append(self._sums(z, z))
                if layer == self.last:
                    maxima.append(self._maximum(z))
                elif layer > 0:
                    self.kept[layer, chunk.start] = z
            mean, square = torch.stack(sums).sum(dim=0) / self.groups.numel()
            variance = (square - mean * mean).clamp_min(0)
            inverse = torch.rsqrt(variance + EPS)
            self.stats.append(
                Statistics(mean, variance, inverse, gamma * inverse, beta - mean * gamma * inverse)
            )
        self.maxima, self.winners = (torch.cat(part) for part in zip(*maxima, strict=True))
        return self._activate(self.last, self.maxima)

    def backward(self, gradient: Tensor) -> list[Tensor]:
        """The gradients of `per_point`, `per_centre`, the weights, the γs and the βs."""
        pooled = gradient * (self._activate(self.last, self.maxima) > 0)  # ∂y, where it is not zero
        sums = [self._sums(pooled, self.maxima)]
        pending: dict[int, Tensor] = {}  # each chunk's ∂y, from the layer above
        d_point, d_centre = torch.zeros_like(self.per_point), torch.empty_like(self.per_centre)
        d_weights = [torch.zeros_like(weight, dtype=d_point.dtype) for weight in self.weights]
        d_gammas: list[Tensor] = []
        d_betas: list[Tensor] = []
        for layer in range(self.last, -1, -1):
            stats, rows = self.stats[layer], self.groups.numel()
            d_beta, product = torch.stack(sums).sum(dim=0)
            d_gamma = (product - stats.mean * d_beta) * stats.inverse_deviation
            d_gammas.insert(0, d_gamma)
            d_betas.insert(0, d_beta)
            # ∂z = scale · ∂y + slope · z + offset
            slope = -stats.scale * stats.inverse_deviation * d_gamma / rows
            offset = -stats.scale * d_beta / rows - slope * stats.mean
            sums = []
            for chunk in self.chunks:
                if layer == 0:
                    dz = torch.addcmul(offset, self._linear(0, chunk), slope)
                    dz.addcmul_(pending.pop(chunk.start), stats.scale)
                    d_point.index_add_(0, self.groups[chunk].flatten(), dz)
                    d_centre[chunk] = -self._by_group(dz).sum(dim=1)
                    continue
                below = self._linear(layer - 1, chunk)
                inputs, weight = self._activate(layer - 1, below), self.weights[layer - 1]
                if layer == self.last:
                    dz = torch.addcmul(offset, F.linear(inputs, weight), slope)
                    spikes = (pooled[chunk] * stats.scale)[:, None]
                    self._by_group(dz).scatter_add_(1, self.winners[chunk, None].long(), spikes)
                else:
                    dz = torch.addcmul(offset, self.kept.pop((layer, chunk.start)), slope)
                    dz.addcmul_(pending[chunk.start], stats.scale)
                dz = dz.to(self.dtype)
                d_weights[layer - 1] += dz.T @ inputs
                pending[chunk.start] = dy = torch.ops.aten.threshold_backward(
                    dz @ weight, inputs, 0
                )  # ReLU's
                sums.append(self._sums(dy, below))
        d_weights[-1] *= self.sign[:, None]
        d_gammas[-1] *= self.sign
        return [d_point, d_centre, *d_weights, *d_gammas, *d_betas]

    def _linear(self, layer: int, chunk: slice) -> Tensor:
        """z, [rows, C]."""
        if (layer, chunk.start) in self.kept:
            return self.kept[layer, chunk.start]
        if layer == 0:
            members = F.embedding(self.groups[chunk], self.per_point)
            return members.sub_(self.per_centre[chunk, None]).flatten(0, 1)
        return F.linear(
            self._activate(layer - 1, self._linear(layer - 1, chunk)), self.weights[layer - 1]
        )

    def _activate(self, layer: int, z: Tensor) -> Tensor:
        return (
            torch.addcmul(self.stats[layer].shift, z, self.stats[layer].scale)
            .relu_()
            .to(self.dtype)
        )

    def _sums(self, a: Tensor, b: Tensor) -> Tensor:
        """Σ a and Σ a · b over the rows, [2, C], in full precision."""
        a = a.to(self.per_point.dtype)
        return torch.stack([a.sum(dim=0), (a * b).sum(dim=0)])

    def _by_group(self, rows: Tensor) -> Tensor:
        return rows.unflatten(0, (-1, self.groups.shape[1]))

    def _maximum(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Each group's maxima [G, C] and who holds them. Pooling is vectorised; `max` is not."""
        image = self._by_group(z)[:, :, None].permute(0, 3, 1, 2)  # [G, C, K, 1], channels-last
        maxima, winners = F.max_pool2d(image, image.shape[2:], return_indices=True)
        return maxima.flatten(1), winners.flatten(1).short()
