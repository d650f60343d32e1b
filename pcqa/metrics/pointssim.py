"""PointSSIM (Alexiou and Ebrahimi, ICME Workshops 2020).

An attribute gives each point a row of values from its neighbourhood, an estimator reduces the row
to one feature, and features are compared between nearest points.
"""

from collections.abc import Callable

import numpy as np

from pcqa.errors import InputError
from pcqa.geometry.nearest import Neighbours, nearest_in_block
from pcqa.geometry.quadric import fit_within
from pcqa.geometry.tree import Block, map_blocks
from pcqa.metrics.cached_cloud import CachedCloud
from pcqa.metrics.grid import grid_radius, grid_step
from pcqa.metrics.memo import memoised
from pcqa.metrics.pair import Pair
from pcqa.metrics.result import Scorer
from pcqa.metrics.similarity import (
    EPSILON,
    angular_similarity,
    choose,
    symmetric_similarity,
    unit_vectors,
)

FIT_RATIO = 0.01  # the radius of the quadric fits, as a share of the reference's longest side

Attribute = Callable[[Neighbours], np.ndarray]  # [Q, k] or [Q, k − 1]


def pointssim(
    pair: Pair,
    *,
    attribute: str = "luminance",
    estimator: str = "variance",
    neighbours: int = 12,
    pooling: str = "mean",
) -> Scorer:
    choose(ATTRIBUTES, attribute, "pointssim's attribute")
    choose(ESTIMATORS, estimator, "pointssim's estimator")
    if neighbours < 3:
        raise InputError(f"pointssim needs at least 3 neighbours, not {neighbours}.")
    pair = pair.merged()
    for cloud in (pair.reference, pair.distorted):
        cloud.require_points(neighbours, "pointssim")
    fitted = attribute in ("normal", "curvature")
    radius = grid_radius(pair, FIT_RATIO, "pointssim") if fitted else 0.0
    settings = attribute, estimator, neighbours, radius, grid_step(pair.reference)
    pair.both(lambda cloud: _features(cloud, *settings))

    def similarity(direction: Pair) -> np.ndarray:
        own = _features(direction.reference, *settings)
        other = _features(direction.distorted, *settings).take(direction.nearest().indices)
        return 1 - np.abs(own - other) / (np.maximum(np.abs(own), np.abs(other)) + EPSILON)

    return symmetric_similarity(
        "pointssim", pair, similarity, pooling, attribute=attribute, estimator=estimator
    )


@memoised
def _features(
    cloud: CachedCloud, attribute: str, estimator: str, neighbours: int, radius: float, step: float
) -> np.ndarray:
    values_of, estimate = ATTRIBUTES[attribute](cloud, radius, step), ESTIMATORS[estimator]
    features = np.empty(len(cloud))

    def describe(block: Block) -> None:
        values = values_of(nearest_in_block(cloud.tree(), block, neighbours))
        with np.errstate(invalid="ignore", divide="ignore"):  # a black patch has no ratios
            features[block.rows] = estimate(values)

    map_blocks(describe, cloud.tree())
    return features


def _luminance(cloud: CachedCloud, radius: float, step: float) -> Attribute:
    luma = cloud.ycbcr()[:, 0].astype(float)
    return lambda near: luma.take(near.indices)


def _geometry(cloud: CachedCloud, radius: float, step: float) -> Attribute:
    return lambda near: np.sqrt(near.squared[:, 1:]) / step


def _normal(cloud: CachedCloud, radius: float, step: float) -> Attribute:
    normals = _surface(cloud, radius, step)[0]
    return lambda near: angular_similarity(
        normals[near.indices[:, :1]], normals[near.indices[:, 1:]]
    )


def _curvature(cloud: CachedCloud, radius: float, step: float) -> Attribute:
    curvatures = _surface(cloud, radius, step)[1]
    return lambda near: curvatures.take(near.indices)


@memoised
def _surface(cloud: CachedCloud, radius: float, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Unit normals [N, 3] and curvatures [N] from quadrics; NaN for a point with no neighbour."""
    normals, curvatures = np.empty((len(cloud), 3)), np.empty(len(cloud))

    def fit(block: Block) -> None:
        coefficients, axes, counts = fit_within(cloud.tree(), block, radius**2)
        coefficients[counts < 2] = np.nan
        a, b, c, d, e, _ = (coefficients * [step, step, step, 1, 1, 1]).T
        normals[block.rows] = axes[:, 2] - d[:, None] * axes[:, 0] - e[:, None] * axes[:, 1]
        # The original's formula, which is not quite the mean curvature.
        bend = (1 + d * d) * a + (1 + e * e) * b - 4 * a * b * c
        curvatures[block.rows] = bend / (1 + d * d + e * e) ** 1.5

    map_blocks(fit, cloud.tree())
    return unit_vectors(normals), curvatures


def _absolute_deviation(values: np.ndarray, average: Callable[..., np.ndarray]) -> np.ndarray:
    return average(np.abs(values - average(values, axis=1, keepdims=True)), axis=1)


def _quartile_dispersion(values: np.ndarray) -> np.ndarray:
    lower, upper = np.quantile(values, [0.25, 0.75], axis=1, method="hazen")
    return (upper - lower) / (upper + lower)


ATTRIBUTES = {
    "luminance": _luminance,
    "geometry": _geometry,
    "normal": _normal,
    "curvature": _curvature,
}
ESTIMATORS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "variance": lambda values: values.var(axis=1, ddof=1),
    "std": lambda values: values.std(axis=1, ddof=1),
    "mean": lambda values: values.mean(axis=1),
    "mean_ad": lambda values: _absolute_deviation(values, np.mean),
    "median_ad": lambda values: _absolute_deviation(values, np.median),
    "cov": lambda values: values.std(axis=1, ddof=1) / values.mean(axis=1),
    "qcd": _quartile_dispersion,
}
