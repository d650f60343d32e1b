"""The five-parameter logistic that maps scores to MOS (Sheikh, Sabir and Bovik, 2006).

    f(x) = β₁ (½ − 1 / (1 + exp(β₂ (x − β₃)))) + β₄ x + β₅

It is linear in β₁, β₄ and β₅, so only the steepness β₂ and the centre β₃ are searched: on a grid,
then by the simplex method. The result depends on no starting guess, nor on the scores' unit or
sign. The curve is kept monotone, or it would credit scores that rank the stimuli wrongly.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import expit

PARAMETERS = 5
# In units of the scores' deviation. The upper bound keeps the curve from becoming a step that
# fits the noise between two neighbouring stimuli.
STEEPNESS = np.geomspace(0.25, 32, 8)


@dataclass(frozen=True)
class LogisticFit:
    """Call it to map scores. With a `failure`, it is the best straight line instead."""

    mean: float
    deviation: float
    shape: tuple[float, float]  # β₂ and β₃, for standardised scores
    weights: np.ndarray  # β₁, β₄ and β₅
    failure: str | None

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return _basis((scores - self.mean) / self.deviation, *self.shape) @ self.weights


def fit_logistic(scores: np.ndarray, mos: np.ndarray) -> LogisticFit:
    """Fit `scores` [S] to `mos` [S] by least squares. Both are finite, and neither is constant."""
    mean, deviation = float(scores.mean()), float(scores.std())
    standard = (scores - mean) / deviation

    def fit_at(shape: tuple[float, float]) -> LogisticFit:
        return LogisticFit(mean, deviation, shape, _monotone_weights(standard, mos, *shape), None)

    def line(failure: str) -> LogisticFit:
        weights = np.array([0, np.mean(standard * mos), mos.mean()])
        return LogisticFit(mean, deviation, (0, 0), weights, failure)

    def unexplained(shape: tuple[float, float]) -> float:
        return float(np.mean((fit_at(shape)(scores) - mos) ** 2) / mos.var())

    if len(scores) <= PARAMETERS:
        return line(f"{len(scores)} stimuli are too few for the logistic")
    start = min(product(STEEPNESS, np.quantile(standard, np.linspace(0, 1, 11))), key=unexplained)
    bounds = (STEEPNESS[0], STEEPNESS[-1]), (standard.min() - 2, standard.max() + 2)
    simplex = np.array(start) + np.array([[0, 0], [0.3 * start[0], 0], [0, 0.3]])
    options = {"initial_simplex": simplex, "xatol": 1e-5, "fatol": 1e-12, "maxfev": 2000}
    search = minimize(unexplained, start, method="Nelder-Mead", bounds=bounds, options=options)
    if not search.success:
        return line("the logistic fit did not converge")
    return fit_at((search.x[0], search.x[1]))


def _basis(standard: np.ndarray, steepness: float, centre: float) -> np.ndarray:
    sigmoid = expit(steepness * (standard - centre)) - 0.5
    return np.stack([sigmoid, standard, np.ones_like(standard)], axis=1)


def _monotone_weights(
    standard: np.ndarray, mos: np.ndarray, steepness: float, centre: float
) -> np.ndarray:
    """The least-squares β₁, β₄ and β₅ among the curves that never turn within the scores' range.

    If the sigmoid's slope there runs from a to b, the rising curves are the non-negative mixtures
    of (sigmoid − a x) and (b x − sigmoid), and the falling ones their negatives.
    """
    low, high = standard.min(), standard.max()
    values = expit(steepness * (np.array([low, np.clip(centre, low, high), high]) - centre))
    slopes = steepness * values * (1 - values)
    extremes = np.array([[1, -1], [-slopes.min(), slopes.max()]])
    basis = _basis(standard, steepness, centre)[:, :2]
    rising = (basis - basis.mean(axis=0)) @ extremes
    fits = {sign: nnls(sign * rising, mos - mos.mean()) for sign in (1, -1)}
    sign = min(fits, key=lambda each: fits[each][1])
    weights = sign * extremes @ fits[sign][0]
    return np.append(weights, mos.mean() - basis.mean(axis=0) @ weights)
