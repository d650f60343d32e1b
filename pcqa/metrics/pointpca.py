"""PointPCA (Alexiou, Zhou, Viola and Cesar, EURASIP J. Image and Video Processing 2024).

Each point gets 23 descriptors from the PCA of the positions and colours around it. Their local
means and deviations are compared between nearest points, which gives 46 features.
"""

import math
from typing import NamedTuple

import numpy as np

from pcqa.geometry.nearest import nearest_in_block
from pcqa.geometry.pca import Vector, covariance, dot, principal_axes
from pcqa.geometry.quadric import largest_positive
from pcqa.geometry.radius import within_in_block
from pcqa.geometry.tree import Block, map_blocks
from pcqa.jit import inlined, kernel, map_ranges, unsigned
from pcqa.metrics.cached_cloud import CachedCloud
from pcqa.metrics.grid import grid_radius, grid_step
from pcqa.metrics.memo import memoised
from pcqa.metrics.pair import Pair
from pcqa.metrics.pooling import Weighting, mean_of_sums, weighted_sums
from pcqa.metrics.result import ErrorMap, Result, Scorer
from pcqa.metrics.similarity import EPSILON, SIDES

DESCRIPTORS = (
    *("eigenvalue_1", "eigenvalue_2", "eigenvalue_3", "eigenvalue_sum"),
    *("linearity", "planarity", "sphericity", "anisotropy", "omnivariance", "entropy"),
    *("surface_variation", "roughness", "parallelity_x", "parallelity_y", "parallelity_z"),
    *("red", "green", "blue", "color_eigenvalue_1", "color_eigenvalue_2", "color_eigenvalue_3"),
    *("color_eigenvalue_sum", "color_entropy"),
)
FEATURES = tuple(f"{statistic}_{name}" for statistic in ("mean", "std") for name in DESCRIPTORS)
NEIGHBOURS = 9  # for the local statistics
FEWEST_POINTS = 3  # a ball with fewer is replaced by this many nearest points
POINTS_PER_TASK = 2048


class Description(NamedTuple):
    # Single precision, and no stored statistics, keep a million points at 128 MB.
    descriptors: np.ndarray  # float32 [N, 23]
    neighbours: np.ndarray  # int32 [N, 9]


def pointpca(pair: Pair, *, ratio: float = 0.008) -> Scorer:
    """The score is the mean of the features. `ratio` × the longest side is the PCA's radius."""
    pair = pair.merged()
    for cloud in (pair.reference, pair.distorted):
        cloud.require_points(NEIGHBOURS, "pointpca")
    settings = grid_radius(pair, ratio, "pointpca"), grid_step(pair.reference)
    features, maps = zip(
        *(_compare(each, *settings) for each in (pair, pair.swapped())), strict=True
    )

    def score(weighting: Weighting) -> Result:
        worse = np.maximum(features[0][weighting], features[1][weighting])
        details = {"radius": settings[0], "geometry": _mean_of(worse, slice(15))}
        details["color"] = _mean_of(worse, slice(15, None))
        errors = dict(zip(SIDES, maps, strict=True))
        return Result({"pointpca": worse.mean()}, details, worse, errors)

    return score


def _mean_of(features: np.ndarray, descriptors: slice) -> float:
    return float(features.reshape(2, -1)[:, descriptors].mean())


def _compare(
    pair: Pair, radius: float, step: float
) -> tuple[dict[Weighting, np.ndarray], ErrorMap]:
    """One direction's features [46] under each weighting, and each point's mean error."""
    own, other = pair.both(lambda cloud: _describe(cloud, radius, step))
    matches = pair.nearest().indices
    weights = [pair.reference.weights(weighting) for weighting in pair.weightings]
    point_errors = np.empty(len(matches))

    def compare(start: int, stop: int) -> list[np.ndarray]:
        errors = _relative_errors(own, other, matches, start, stop)  # [Q, 46]
        point_errors[start:stop] = errors.mean(axis=1)
        return [weighted_sums(errors, None if w is None else w[start:stop]) for w in weights]

    sums = np.sum(map_ranges(compare, len(matches), POINTS_PER_TASK), axis=0)
    features = dict(zip(pair.weightings, map(mean_of_sums, sums), strict=True))
    return features, ErrorMap(pair.reference, point_errors, "mean relative error")


@memoised
def _describe(cloud: CachedCloud, radius: float, step: float) -> Description:
    assert cloud.colors is not None
    tree, colors = cloud.tree(), cloud.colors.astype(np.float32)
    description = Description(
        np.empty((len(cloud), len(DESCRIPTORS)), np.float32),
        np.empty((len(cloud), NEIGHBOURS), np.int32),
    )

    def describe(block: Block) -> None:
        description.neighbours[block.rows] = nearest_in_block(tree, block, NEIGHBOURS).indices
        offsets, members, _ = within_in_block(tree, block, radius)
        _describe_balls(cloud.points, colors, block.rows, offsets, members, step, description)

    map_blocks(describe, tree)
    return description


@kernel
def _describe_balls(
    points: np.ndarray,
    colors: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    step: float,
    description: Description,
) -> None:
    for q, row in enumerate(rows):
        ball = members[offsets[q] : offsets[q + 1]]
        # A flat ball's least eigenvalue is rounding noise, which the comparison magnifies. Starting
        # from the point itself gives equal balls equal noise, however the two trees order them.
        if len(ball) <= FEWEST_POINTS:
            ball = description.neighbours[row][:FEWEST_POINTS]
        for j in range(1, len(ball)):
            if ball[j] == row:
                ball[0], ball[j] = row, ball[0]
                break
        (x, y, z), matrix = covariance(points, ball)
        eigenvalues, _, _, normal = principal_axes(matrix)
        nx, ny, nz = largest_positive(normal)
        a, b, c, total, entropy = _spectrum(eigenvalues, 1 / (step * step))
        height = dot((points[row, 0] - x, points[row, 1] - y, points[row, 2] - z), normal)
        values = (
            *(a, b, c, total),
            *((a - b) / a, (b - c) / a, c / a, (a - c) / a, np.cbrt(a * b * c), entropy),
            *(c / total, abs(height) / step, 1 - nx, 1 - ny, 1 - nz),
            *(np.float64(colors[row, 0]), np.float64(colors[row, 1]), np.float64(colors[row, 2])),
            *_spectrum(principal_axes(covariance(colors, ball)[1])[0], 1.0),
        )
        for column, value in enumerate(values):
            description.descriptors[row, column] = value


@inlined
def _spectrum(eigenvalues: Vector, scale: float) -> tuple[float, float, float, float, float]:
    """The scaled eigenvalues, their sum and their entropy."""
    a, b, c = abs(eigenvalues[0]) * scale, abs(eigenvalues[1]) * scale, abs(eigenvalues[2]) * scale
    entropy = a * math.log(a + EPSILON) + b * math.log(b + EPSILON) + c * math.log(c + EPSILON)
    return a, b, c, a + b + c, -entropy


@kernel
def _relative_errors(
    own: Description, other: Description, matches: np.ndarray, start: int, stop: int
) -> np.ndarray:
    width = 2 * own.descriptors.shape[1]
    errors, a, b = np.empty((stop - start, width)), np.empty(width), np.empty(width)
    for q in range(stop - start):
        _local_statistics(own, start + q, a)
        _local_statistics(other, matches[start + q], b)
        for f in range(width):
            errors[q, f] = abs(a[f] - b[f]) / (max(abs(a[f]), abs(b[f])) + EPSILON)
    return errors


@inlined
def _local_statistics(description: Description, point: int, statistics: np.ndarray) -> None:
    """Fill `statistics` [46] with the descriptors' means around a point, then their deviations."""
    descriptors, neighbours = description
    width = descriptors.shape[1]
    for d in range(width):
        total = squares = 0.0
        for j in range(NEIGHBOURS):
            total += descriptors[unsigned(neighbours[point, j]), d]
        mean = total / NEIGHBOURS
        for j in range(NEIGHBOURS):
            squares += (descriptors[unsigned(neighbours[point, j]), d] - mean) ** 2
        statistics[d], statistics[width + d] = mean, math.sqrt(squares / (NEIGHBOURS - 1))
