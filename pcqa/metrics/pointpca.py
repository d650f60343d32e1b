"""PointPCA (Alexiou, Zhou, Viola and Cesar, EURASIP J. Image and Video Processing 2024).

Each point gets 23 descriptors from the PCA of the positions and colours around it. Their local
means and deviations are compared between nearest points, which gives 46 features.
"""

import math
from typing import NamedTuple

import numpy as np

from pcqa.errors import InputError
from pcqa.geometry.candidates import measure, new_candidates
from pcqa.geometry.nearest import nearest_in_block
from pcqa.geometry.pca import Vector, covariance, dot, principal_axes
from pcqa.geometry.quadric import largest_positive
from pcqa.geometry.radius import gather_all
from pcqa.geometry.tree import Block, Tree, map_blocks
from pcqa.jit import inlined, kernel, signed, unsigned
from pcqa.metrics.cached_cloud import CachedCloud
from pcqa.metrics.grid import grid_radius, grid_step
from pcqa.metrics.memo import memoised
from pcqa.metrics.pair import Pair
from pcqa.metrics.pooling import Weighting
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
WIDTH = len(DESCRIPTORS)
MEASURES = 13


class Description(NamedTuple):
    """What a cloud's statistics follow from, in a quarter of the memory that they would take."""

    # float32 [N, 13]: three eigenvalues, omnivariance, entropy, roughness and three parallelities;
    # then the colours' three eigenvalues and their entropy.
    measures: np.ndarray
    colors: np.ndarray  # int16 [N, 3]
    neighbours: np.ndarray  # int32 [N, 9]


def pointpca(pair: Pair, *, ratio: float = 0.008) -> Scorer:
    """The score is the mean of the features. `ratio` × the longest side is the PCA's radius."""
    if not 0 < ratio <= 1:
        raise InputError(f"pointpca's ratio must lie between 0 and 1, not {ratio}.")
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
    matches = pair.nearest().indices
    own, other = (_describe(cloud, radius, step) for cloud in (pair.reference, pair.distorted))
    point_errors = np.empty(len(matches), np.float32)

    def compare(block: Block) -> np.ndarray:
        errors = _relative_errors(own, other, block.rows, matches)  # [Q, 46]
        point_errors[block.rows] = errors.mean(axis=1)
        return errors

    features = pair.mean_over_blocks(compare)
    return features, ErrorMap(pair.reference, point_errors, "mean relative error")


@memoised
def _describe(cloud: CachedCloud, radius: float, step: float) -> Description:
    assert cloud.colors is not None
    tree = cloud.tree()
    description = Description(
        np.empty((len(cloud), MEASURES), np.float32),
        cloud.colors.astype(np.int16),
        np.empty((len(cloud), NEIGHBOURS), np.int32),
    )

    def describe(block: Block) -> None:
        description.neighbours[block.rows] = nearest_in_block(tree, block, NEIGHBOURS).indices
        _measure_balls(cloud.points, tree, block.leaves, radius**2, step, description)

    map_blocks(describe, tree)
    return description


@kernel
def _measure_balls(
    points: np.ndarray,
    tree: Tree,
    leaves: np.ndarray,
    reach: float,
    step: float,
    description: Description,
) -> None:
    candidates = new_candidates(tree, len(leaves) + 1024)
    for leaf in leaves:
        count, candidates = gather_all(tree, tree.boxes[leaf], reach, candidates)
        near, indices, squared, _ = candidates
        ball = np.empty(count + FEWEST_POINTS, np.int32)
        for row in tree.order[tree.spans[leaf, 0] : tree.spans[leaf, 1]]:
            measure(near, count, points[row, 0], points[row, 1], points[row, 2], squared)
            # A flat ball's least eigenvalue is rounding noise, which the comparison magnifies.
            # Starting from the point itself gives equal balls equal noise in any two trees.
            ball[0], size = row, unsigned(1)
            for j in range(count):
                ball[size] = indices[j]
                size += unsigned((squared[j] <= reach) & (squared[j] > 0))
            few = signed(size) <= FEWEST_POINTS
            members = description.neighbours[row][:FEWEST_POINTS] if few else ball[: signed(size)]
            _measure_ball(points, row, members, step, description)


@inlined
def _measure_ball(
    points: np.ndarray, row: int, members: np.ndarray, step: float, description: Description
) -> None:
    (x, y, z), matrix = covariance(points, members)
    eigenvalues, _, _, normal = principal_axes(matrix)
    nx, ny, nz = largest_positive(normal)
    a, b, c, entropy = _spectrum(eigenvalues, 1 / (step * step))
    height = dot((points[row, 0] - x, points[row, 1] - y, points[row, 2] - z), normal)
    color = _spectrum(principal_axes(covariance(description.colors, members)[1])[0], 1.0)
    shape = a, b, c, np.cbrt(a * b * c), entropy, abs(height) / step, 1 - nx, 1 - ny, 1 - nz
    for column, value in enumerate(shape + color):
        description.measures[row, column] = value


@inlined
def _spectrum(eigenvalues: Vector, scale: float) -> tuple[float, float, float, float]:
    """The scaled eigenvalues and their entropy."""
    a, b, c = abs(eigenvalues[0]) * scale, abs(eigenvalues[1]) * scale, abs(eigenvalues[2]) * scale
    entropy = a * math.log(a + EPSILON) + b * math.log(b + EPSILON) + c * math.log(c + EPSILON)
    return a, b, c, -entropy


@kernel
def _relative_errors(
    own: Description, other: Description, rows: np.ndarray, matches: np.ndarray
) -> np.ndarray:
    errors, a, b = np.empty((len(rows), 2 * WIDTH)), np.empty(2 * WIDTH), np.empty(2 * WIDTH)
    descriptors = np.empty((NEIGHBOURS, WIDTH))
    for q, row in enumerate(rows):
        _local_statistics(own, row, descriptors, a)
        _local_statistics(other, matches[row], descriptors, b)
        for f in range(len(a)):
            errors[q, f] = abs(a[f] - b[f]) / (max(abs(a[f]), abs(b[f])) + EPSILON)
    return errors


@inlined
def _local_statistics(
    description: Description, point: int, descriptors: np.ndarray, statistics: np.ndarray
) -> None:
    """Fill `statistics` [46] with the descriptors' means around a point, then their deviations."""
    for j in range(NEIGHBOURS):
        _expand(description, unsigned(description.neighbours[point, j]), descriptors[j])
    for d in range(descriptors.shape[1]):
        total = squares = 0.0
        for j in range(NEIGHBOURS):
            total += descriptors[j, d]
        mean = total / NEIGHBOURS
        for j in range(NEIGHBOURS):
            squares += (descriptors[j, d] - mean) ** 2
        statistics[d], statistics[WIDTH + d] = mean, math.sqrt(squares / (NEIGHBOURS - 1))


@inlined
def _expand(description: Description, point: int, out: np.ndarray) -> None:
    """Fill `out` with a point's `DESCRIPTORS`."""
    stored, color = description.measures[point], description.colors[point]
    a, b, c = np.float64(stored[0]), np.float64(stored[1]), np.float64(stored[2])
    out[0], out[1], out[2], out[3] = a, b, c, a + b + c
    out[4], out[5], out[6], out[7] = (a - b) / a, (b - c) / a, c / a, (a - c) / a
    out[8], out[9], out[10], out[11] = stored[3], stored[4], c / (a + b + c), stored[5]
    for axis in range(3):
        out[12 + axis], out[15 + axis] = stored[6 + axis], color[axis]
        out[18 + axis] = stored[9 + axis]
    out[21], out[22] = out[18] + out[19] + out[20], stored[12]
