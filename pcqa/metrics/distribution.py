"""Statistics of weighted values. With equal weights, each is the ordinary one."""

import math

import numpy as np


class Distribution:
    """The distinct `values` in increasing order, and the total weight of each as `masses`."""

    def __init__(self, values: np.ndarray, weights: np.ndarray | None = None) -> None:
        if weights is None:
            values, self.masses = np.unique(values, return_counts=True)
            self._mean_weight = 1.0
        else:
            present = weights > 0
            weights = weights[present] / weights.max()  # equal weights become exactly 1
            values, positions = np.unique(values[present], return_inverse=True)
            self.masses = np.bincount(positions, weights)
            self._mean_weight = float((weights**2).sum() / weights.sum())
        self.values, self.total = values.astype(float), float(self.masses.sum())

    def mean(self) -> float:
        return float((self.values * self.masses).sum() / self.total)

    def deviation(self) -> float:
        """The unbiased variance's root, which divides by n − 1 where weights are equal."""
        squares = ((self.values - self.mean()) ** 2 * self.masses).sum()
        freedom = self.total - self._mean_weight
        return math.sqrt(squares / freedom) if freedom > 0 else 0.0

    def median(self) -> float:
        below, half = np.cumsum(self.masses), self.total / 2
        middle = [np.searchsorted(below, half, "left"), np.searchsorted(below, half, "right")]
        return float(self.values[middle].mean())

    def mode(self) -> float:
        """The smallest of the most frequent values."""
        return float(self.values[self.masses.argmax()])

    def shares(self, bins: int | None = None) -> np.ndarray:
        """The histogram's non-empty bins, summing to 1. Without `bins`, each value has its own."""
        if bins is None or len(self.values) == 1:
            return self.masses / self.total
        left, width = _matlab_bins(self.values[0], self.values[-1], bins)
        numbers = np.minimum(np.floor((self.values - left) / width), bins - 1)
        starts = np.flatnonzero(np.diff(numbers, prepend=-1))
        return np.add.reduceat(self.masses, starts) / self.total


def _matlab_bins(low: float, high: float, bins: int) -> tuple[float, float]:
    """The left edge and the width that `histcounts` chooses: short decimals that cover the data."""
    plain = (high - low) / bins
    coarse = _decade(plain) * math.floor(plain / _decade(plain))
    left = min(coarse * math.floor(low / coarse), low)
    narrowest = (high - left) / bins
    precision = _decade(narrowest / (bins - 1))  # the slack before the last bin would be empty
    return left, precision * math.ceil(narrowest / precision)


def _decade(value: float) -> float:
    return 10.0 ** math.floor(math.log10(value))
