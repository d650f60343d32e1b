"""The 64 features of 3D-NSS, a no-reference baseline (Zhang et al., IEEE TCSVT 2022)."""

import math
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from pcqa.cloud.merge import position_runs
from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError
from pcqa.geometry.pca import covariance, principal_axes
from pcqa.jit import kernel, map_ranges, map_threads
from pcqa.metrics.pair import Pair
from pcqa.metrics.result import Result, Scorer
from pcqa.overlap import side_by_side

BASIC = "mean", "std", "entropy"
FITTED = "ggd1", "ggd2", "aggd1", "aggd2", "aggd3", "aggd4", "gamma1", "gamma2"
SHAPE_MEASURES = "curvature", "anisotropy", "linearity", "planarity", "sphericity"
FEATURES = (
    *(f"{channel}_{statistic}" for channel in "lab" for statistic in BASIC),
    *(f"{measure}_{statistic}" for measure in SHAPE_MEASURES for statistic in BASIC + FITTED),
)
NEIGHBOURHOOD = 11  # a point and its ten nearest
BINS = 2000
EXPONENTS = np.arange(200, 10_001) / 1000  # the shapes of generalised Gaussian that are tried

# scikit-image's sRGB to XYZ, relative to D65. PCQM's rounding of it would move a and b by 0.01.
TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / [[0.95047], [1.0], [1.08883]]


def nss(pair: Pair) -> Scorer:
    """The distorted cloud's features. A score needs a regressor that is fitted to them."""
    features = nss_features(pair.distorted)
    return lambda _: Result({}, features=features)


def nss_features(cloud: PointCloud) -> np.ndarray:
    """[64], named by `FEATURES`. Fits to a measure that never varies, as on a plane, are NaN."""
    if cloud.colors is None:
        raise InputError(f"{cloud.name}: has no colour, which nss would need.")
    if len(cloud) < NEIGHBOURHOOD:
        raise InputError(
            f"{cloud.name}: has {len(cloud)} points, but nss needs at least {NEIGHBOURHOOD}. Use a "
            "denser cloud."
        )
    color = map_threads(_basic_statistics, _cielab(cloud.colors))
    shape = map_threads(_shape_statistics, _shape_measures(cloud))
    return np.concatenate([*color, *shape])


def _cielab(colors: np.ndarray) -> list[np.ndarray]:
    levels = np.arange(256) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    xyz = np.einsum("xc,cn->xn", TO_XYZ, linear.take(colors.T))
    x, y, z = (np.where(t > 0.008856, np.cbrt(t), 7.787 * t + 16 / 116) for t in xyz)
    return [116 * y - 16, 500 * (x - y), 200 * (y - z)]


def _shape_measures(cloud: PointCloud) -> np.ndarray:
    """[5, n], for the points whose neighbourhood is more than copies of themselves."""
    # On voxels, the choice among equally near points moves features by up to 5%. This tree, not
    # our own, chooses as the original's does.
    tree, runs = side_by_side(
        lambda: KDTree(cloud.points, leafsize=16, compact_nodes=False, balanced_tree=False),
        lambda: position_runs(cloud),  # one search per position, or duplicates cost N²
    )
    order, offsets = runs
    sharing = np.zeros(len(cloud), np.int32)
    sharing[order[offsets[:-1]]] = np.diff(offsets)  # at one point of each position
    distinct = tree.indices[sharing[tree.indices] > 0]  # in this order, searches share the cache

    def measure(start: int, stop: int) -> np.ndarray:
        _, neighbours = tree.query(cloud.points[distinct[start:stop]], NEIGHBOURHOOD)
        return _measure_shapes(cloud.points, neighbours)

    measures = np.hstack(map_ranges(measure, len(distinct), 8192))
    copies = np.where(np.isnan(measures[0]), 0, sharing[distinct])
    if not copies.any():
        raise InputError(
            f"{cloud.name}: each of its points has ten copies or more, which leaves nss no shape "
            "to measure. Remove the duplicates."
        )
    return measures.repeat(copies, axis=1)


@kernel
def _measure_shapes(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    measures = np.empty((5, len(neighbours)))
    for q in range(len(neighbours)):
        a, b, c = principal_axes(covariance(points, neighbours[q])[1])[0]
        for m, value in enumerate((c / (a + b + c), (a - c) / a, (a - b) / a, (b - c) / a, c / a)):
            measures[m, q] = value
    return measures


def _basic_statistics(values: np.ndarray) -> list[float]:
    low, span = values.min(), np.ptp(values)
    bins = np.minimum(((values - low) * (BINS / (span or 1))).astype(np.intp), BINS - 1)
    shares = np.bincount(bins) / len(values)
    shares = shares[shares > 0]
    return [values.mean(), values.std(ddof=1), -(shares * np.log(shares)).sum()]


def _shape_statistics(values: np.ndarray) -> list[float]:
    mean, variance, power = values.mean(), values.var(), np.mean(values**2)
    if variance < 1e-20:  # rounding noise alone: the measures lie on 0–1
        return [mean, 0.0, 0.0] + [math.nan] * len(FITTED)
    exponent = EXPONENTS[np.abs(1 / _moment_ratios() - power / np.abs(values).mean() ** 2).argmin()]
    asymmetric = _fit_asymmetric((values - mean) / math.sqrt(variance))
    gamma = mean**2 / variance, variance / mean
    return [*_basic_statistics(values), exponent, math.sqrt(power), *asymmetric, *gamma]


def _fit_asymmetric(values: np.ndarray) -> tuple[float, float, float, float]:
    """An asymmetric generalised Gaussian's shape, mean and two spreads, by matching moments."""
    squares = values**2
    left, right = (math.sqrt(squares.compress(side).mean()) for side in (values < 0, values > 0))
    skew = left / right
    ratio = np.abs(values).mean() ** 2 / squares.mean()
    ratio *= (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    best = np.abs(_moment_ratios() - ratio).argmin()
    return EXPONENTS[best], (right - left) * math.sqrt(_moment_ratios()[best]), left, right


@cache
def _moment_ratios() -> np.ndarray:
    """(E|x|)² / E[x²] for each of `EXPONENTS`."""
    gamma = math.gamma
    return np.array([gamma(2 / e) ** 2 / (gamma(1 / e) * gamma(3 / e)) for e in EXPONENTS.tolist()])
