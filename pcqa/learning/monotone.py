"""A small network that can only lower the quality as an error grows.

    x = log(1 + error / knee) / spread
    quality = exp(−Σₕ vₕ (softplus(x · wₕ + bₕ) − softplus(bₕ))),    w, v ≥ 0

The quality is exactly 1 without errors and tends to 0 as they grow, also beyond the fitted range.
It is smooth, so the small moves that rounding causes in the features stay small.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

MEMBERS = 16
HIDDEN = 6  # units of each member
DECAY = 3e-4  # on w and v
ANCHOR = 1e-2  # pulls the ends of each dataset's scale towards qualities 0 and 1
STEPS = 200


class MonotoneNetwork(NamedTuple):
    """E is the number of error terms and H of hidden units."""

    knee: np.ndarray  # [E]
    weights: np.ndarray  # [E, H], w / spread
    biases: np.ndarray  # [H]
    outputs: np.ndarray  # [H], v

    def quality(self, errors: np.ndarray) -> np.ndarray:
        """From `errors` [S, E] to qualities [S] on 0–1."""
        sums = np.log1p(errors / self.knee) @ self.weights + self.biases
        return np.exp(-(_softplus(sums) - _softplus(self.biases)) @ self.outputs)


def fit_monotone(
    errors: np.ndarray, ratings: np.ndarray, datasets: np.ndarray, contents: np.ndarray, seed: int
) -> MonotoneNetwork:
    """Fit `errors` [S, E] to `ratings` [S], each on 0–1 of its dataset's scale.

    `datasets` and `contents` [S] are numbers from 0. Every dataset weighs the same, and has its own
    line from quality to rating, because each panel spreads the stimuli that it saw over its whole
    scale. Members weigh the contents at random (a Bayesian bootstrap) and merge into one layer.
    """
    rng = np.random.default_rng(seed)
    knee = np.where(errors.any(axis=0), errors.mean(axis=0), 1)
    inputs = np.log1p(errors / knee)
    spread = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), 1)
    members = []
    for _ in range(MEMBERS):
        shares = rng.exponential(size=contents.max() + 1)[contents]
        shares /= np.bincount(datasets, shares)[datasets] * (datasets.max() + 1)
        members.append(_fit_member(inputs / spread, ratings, datasets, shares, rng))
    weights, biases, outputs = map(np.hstack, zip(*members, strict=True))
    return MonotoneNetwork(knee, weights / spread[:, None], biases, outputs / MEMBERS)


def loss_and_gradient(
    parameters: np.ndarray,
    inputs: np.ndarray,
    ratings: np.ndarray,
    datasets: np.ndarray,
    shares: np.ndarray,
) -> tuple[float, np.ndarray]:
    """One member's squared error, weighted by `shares` [S], with its penalties."""
    w, v, b, low, high = _unpack(parameters, inputs.shape[1])
    sums = inputs @ w + b  # [S, H]
    hidden = _softplus(sums) - _softplus(b)
    quality = np.exp(-hidden @ v)
    span = (high - low)[datasets]
    miss = low[datasets] + span * quality - ratings
    loss = shares @ miss**2
    loss += DECAY * (np.sum(w**2) + v @ v) + ANCHOR * (low @ low + (high - 1) @ (high - 1))

    by_miss = 2 * shares * miss
    by_exponent = -by_miss * span * quality
    by_sums = np.outer(by_exponent, v) * expit(sums)
    gradient = [
        (inputs.T @ by_sums + 2 * DECAY * w).ravel(),
        by_exponent @ hidden + 2 * DECAY * v,
        by_sums.sum(axis=0) - by_exponent.sum() * v * expit(b),
        np.bincount(datasets, by_miss * (1 - quality)) + 2 * ANCHOR * low,
        np.bincount(datasets, by_miss * quality) + 2 * ANCHOR * (high - 1),
    ]
    return loss, np.concatenate(gradient)


def _fit_member(
    inputs: np.ndarray,
    ratings: np.ndarray,
    datasets: np.ndarray,
    shares: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    terms, scales = inputs.shape[1], datasets.max() + 1
    positive = np.r_[rng.exponential(1 / terms, terms * HIDDEN), np.full(HIDDEN, 1 / HIDDEN)]
    free = np.r_[rng.normal(-2, 1, HIDDEN), np.zeros(scales), np.ones(scales)]
    search = minimize(
        loss_and_gradient,
        np.r_[positive, free],
        (inputs, ratings, datasets, shares),
        method="L-BFGS-B",
        jac=True,
        bounds=Bounds(np.r_[np.zeros_like(positive), np.full_like(free, -np.inf)]),
        options={"maxiter": STEPS},
    )
    w, v, b, *_ = _unpack(search.x, terms)
    return w, b, v


def _unpack(parameters: np.ndarray, terms: int) -> list[np.ndarray]:
    """w [E, H], v [H], b [H], and each dataset's ratings at qualities 0 and 1."""
    w, v, b, ends = np.split(parameters, np.cumsum([terms * HIDDEN, HIDDEN, HIDDEN]))
    return [w.reshape(terms, HIDDEN), v, b, *np.split(ends, 2)]


def _softplus(values: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, values)
