"""From one score per frame to one per sequence (§5.1.1 of the thesis).

Frames whose score is NaN are left out. If that is all of them, the result is NaN.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# The constants of Ninassi, Le Meur, Le Callet and Barba (2009).
VARIATION_CAP = 1.0  # λ1: variation adds at most this many times the mean distortion
VARIATION_GAIN = 10.0  # λ2
RECOVERY_WEIGHT = 0.25  # λ3: a fall in distortion is noticed less than a rise
PERCENTILE = 95


@dataclass(frozen=True)
class Scale:
    """How a score relates to distortion, which is 0 at best and grows from there.

    `best` is the score of a perfect cloud. Infinity marks a PSNR, whose distortion is its error.
    """

    best: float = 0.0
    higher_is_better: bool = False

    def to_distortion(self, scores: np.ndarray) -> np.ndarray:
        if self.best == math.inf:
            return 10 ** (-scores / 10)
        return self.best - scores if self.higher_is_better else scores - self.best

    def to_score(self, distortion: float) -> float:
        if self.best == math.inf:
            return -10 * math.log10(distortion) if distortion else math.inf
        return self.best - distortion if self.higher_is_better else self.best + distortion


ERROR = Scale()
PSNR = Scale(math.inf, higher_is_better=True)
SIMILARITY = Scale(1.0, higher_is_better=True)


def mean_pooling(scores: ArrayLike, scale: Scale = ERROR) -> float:
    """The mean of `scores` [F].

    One lossless frame would make a mean of PSNRs infinite, so then the errors are averaged instead.

    >>> round(mean_pooling([30, math.inf], PSNR), 2)
    33.01
    """
    defined = _defined(scores)
    if np.isinf(defined).any():
        return scale.to_score(float(scale.to_distortion(defined).mean()))
    return float(defined.mean()) if len(defined) else math.nan


def variation_pooling(scores: ArrayLike, scale: Scale = ERROR) -> float:
    """The mean distortion plus a penalty for its sharpest changes, back on the scale of `scores`.

    >>> variation_pooling([100, 100, 103, 101])
    131.0
    """
    distortion = scale.to_distortion(_defined(scores))
    if len(distortion) < 2:
        return mean_pooling(scores, scale)
    steps = np.diff(distortion)
    changes = np.where(steps < 0, -RECOVERY_WEIGHT * steps, steps)
    sharpest = changes[changes >= np.percentile(changes, PERCENTILE, method="higher")]
    mean = float(distortion.mean())
    # A predicted score can exceed its scale's best, and the penalty must not turn into a bonus.
    penalty = min(VARIATION_GAIN * float(sharpest.mean()), VARIATION_CAP * max(mean, 0.0))
    return scale.to_score(mean + penalty)


POOLINGS: dict[str, Callable[[ArrayLike, Scale], float]] = {
    "mean": mean_pooling,
    "variation": variation_pooling,
}


def _defined(scores: ArrayLike) -> np.ndarray:
    values = np.asarray(scores, dtype=float)
    return values[~np.isnan(values)]
