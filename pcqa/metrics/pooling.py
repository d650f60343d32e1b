"""Pooling per-point values over a cloud, plainly or by saliency (Zhou 2026, §5.1).

Weighted forms are divided by the total (or the largest) weight. They therefore keep the metric's
unit, do not depend on how much gaze a stimulus drew, and equal the plain form where saliency is
uniform.
"""

from enum import Enum

import numpy as np


class Weighting(Enum):
    """Each value is the suffix that the weighting gives to a score's key."""

    NONE = ""
    SALIENT_ONLY = "_spo"  # saliency, eq. 5.2
    NORMALISED = "_nsw"  # saliency + 1, eq. 5.3


def weighted_sums(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Σ weight × value and Σ weight, [2, ...], over the finite entries of `values` [N, ...].

    The sums of several blocks of points add up; `mean_of_sums` finishes them.
    """
    if weights is None:
        weights = np.broadcast_to(1.0, len(values))
    # einsum, unlike BLAS, adds in an order that does not depend on the number of threads.
    totals = np.einsum("n,n...->...", weights, values)
    if np.isfinite(totals).all():
        return np.array([totals, np.full_like(totals, weights.sum())])
    finite = np.isfinite(values)
    terms = np.where(finite, values, 0), finite
    return np.array([np.einsum("n,n...->...", weights, term) for term in terms])


def mean_of_sums(sums: np.ndarray) -> np.ndarray:
    """NaN where no point had both a value and a weight."""
    with np.errstate(invalid="ignore"):
        return sums[0] / sums[1]


def pooled_mean(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weighted mean over the points of `values` [N, ...], skipping undefined values."""
    return mean_of_sums(weighted_sums(values, weights))


def pooled_max(errors: np.ndarray, weights: np.ndarray | None) -> float:
    """The largest weighted error among `errors` [N]; NaN if no point has a weight."""
    if weights is None:
        return float(errors.max())
    with np.errstate(invalid="ignore"):
        return float((errors * weights).max() / weights.max())
