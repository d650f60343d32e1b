"""The regressors of the learned metrics."""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor, VotingRegressor
from sklearn.feature_selection import RFE
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    QuantileTransformer,
    StandardScaler,
    normalize,
)
from sklearn.svm import SVR

from pcqa.errors import InputError
from pcqa.learning.error_terms import FEATURES

QUANTILES = 50


def make_regressor(name: str, seed: int = 0) -> Pipeline:
    """An unfitted estimator from features [S, F] to MOS [S], on any scale.

    A feature that is missing or infinite takes its median among the training stimuli.
    """
    if name not in REGRESSORS:
        raise InputError(f"There is no regressor {name!r}. Choose from {', '.join(REGRESSORS)}.")
    return make_pipeline(
        FunctionTransformer(_infinite_as_missing),
        SimpleImputer(strategy="median", keep_empty_features=True),
        REGRESSORS[name](seed),
    )


def _forest(seed: int) -> BaseEstimator:
    """PointPCA+, §3.1.3 of the thesis: scikit-learn's defaults."""
    return RandomForestRegressor(random_state=seed)


def _forest_rfe(seed: int) -> BaseEstimator:
    """The forest on the half of the features that survives elimination in its training data."""
    return RFE(_forest(seed), step=0.1)


def _svr(seed: int) -> BaseEstimator:
    """3D-NSS: features on 0–1, and MOS as a share of the top of its scale."""
    return TransformedTargetRegressor(make_pipeline(MinMaxScaler(), SVR()), transformer=_Share())


def _blend(seed: int) -> BaseEstimator:
    return VotingRegressor([*_trees_and_ridge(seed), ("svr", _on_ranks(SVR(), seed))])


def _blend_unit_free(seed: int) -> BaseEstimator:
    return make_pipeline(FunctionTransformer(_unit_free), VotingRegressor(_trees_and_ridge(seed)))


REGRESSORS: dict[str, Callable[[int], BaseEstimator]] = {
    "forest": _forest,
    "forest_rfe": _forest_rfe,
    "svr": _svr,
    "blend": _blend,
    "blend_unit_free": _blend_unit_free,
}


def _trees_and_ridge(seed: int) -> list[tuple[str, BaseEstimator]]:
    return [
        ("trees", ExtraTreesRegressor(max_features=1 / 3, random_state=seed)),
        ("ridge", _on_ranks(KernelRidge(alpha=0.1, kernel="laplacian"), seed)),
    ]


def _on_ranks(kernel_model: BaseEstimator, seed: int) -> BaseEstimator:
    """Features crowd at 1 or have long tails; their quantiles give a kernel even distances."""
    ranks = _Quantiles(n_quantiles=QUANTILES, random_state=seed)
    return TransformedTargetRegressor(
        make_pipeline(ranks, kernel_model), transformer=StandardScaler()
    )


def _infinite_as_missing(features: np.ndarray) -> np.ndarray:
    features = np.asarray(features, dtype=float)
    return np.where(np.isfinite(features), features, np.nan)


def _unit_free(features: np.ndarray) -> np.ndarray:
    """PointPCA+'s lengths (13–24) as shares of their sum, and no entropy of variances (32)."""
    if features.shape[1] != FEATURES:
        raise InputError(
            f"blend_unit_free needs the {FEATURES} features of PointPCA+, not "
            f"{features.shape[1]}. Use blend."
        )
    shares = normalize(features[:, 12:24], "l1")
    return np.hstack([features[:, :12], shares, features[:, 24:31], features[:, 32:]])


class _Quantiles(QuantileTransformer):
    """Takes fewer quantiles from a small training set, where the parent class warns."""

    def fit(self, features: np.ndarray, mos: np.ndarray | None = None) -> Self:
        self.n_quantiles = min(QUANTILES, len(features))
        return super().fit(features)


class _Share(TransformerMixin, BaseEstimator):
    """Divides MOS by the top of the smallest usual rating scale that holds it."""

    def fit(self, mos: np.ndarray, _: None = None) -> Self:
        largest = np.abs(mos).max()
        self.top_ = next((top for top in (1, 5, 10, 100) if top >= largest), largest)
        return self

    def transform(self, mos: np.ndarray) -> np.ndarray:
        return mos / self.top_

    def inverse_transform(self, shares: np.ndarray) -> np.ndarray:
        return shares * self.top_
