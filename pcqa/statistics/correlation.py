"""SRCC, KRCC, PLCC and RMSE, as in §2.4.3 of the thesis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from pcqa.statistics.logistic import fit_logistic


@dataclass(frozen=True)
class Agreement:
    """How well scores agree with MOS. An undefined figure is NaN, never zero.

    SRCC and KRCC use the raw scores and keep their sign. PLCC and RMSE use the scores after the
    fitted `mapping`: "logistic", or "linear" or "none" with the reason in `note`.
    """

    srcc: float
    krcc: float
    plcc: float
    rmse: float
    count: int
    mapping: str
    note: str | None = None


def agreement(scores: ArrayLike, mos: ArrayLike) -> Agreement:
    """Compare `scores` [S] with `mos` [S].

    >>> agreement([0.1, 0.2, 0.4, 0.3], [1, 2, 3, 4]).srcc
    0.8
    """
    scores, mos = np.asarray(scores, dtype=float), np.asarray(mos, dtype=float)
    nan, count = float("nan"), len(mos)
    for name, values in (("score", scores), ("MOS", mos)):
        if np.isnan(values).any():
            return Agreement(nan, nan, nan, nan, count, "none", f"a {name} is missing")
        if len(np.unique(values)) < 2:
            return Agreement(nan, nan, nan, nan, count, "none", f"every {name} is the same")
    srcc, krcc = float(stats.spearmanr(scores, mos)[0]), float(stats.kendalltau(scores, mos)[0])
    if np.isinf(scores).any():
        return Agreement(srcc, krcc, nan, nan, count, "none", "an infinite score cannot be fitted")
    if count == 2:
        return Agreement(srcc, krcc, nan, nan, count, "none", "a line fits any two stimuli exactly")
    fit = fit_logistic(scores, mos)
    mapped = fit(scores)
    plcc = float(np.corrcoef(mapped, mos)[0, 1]) if np.ptp(mapped) > 0 else nan
    rmse = float(np.sqrt(np.mean((mapped - mos) ** 2)))
    return Agreement(
        srcc, krcc, plcc, rmse, count, "linear" if fit.failure else "logistic", fit.failure
    )
