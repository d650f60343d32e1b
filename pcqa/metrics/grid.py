"""The unit of the metrics that were written for voxels and round lengths to whole numbers."""

import math

from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError
from pcqa.metrics.pair import Pair
from pcqa.metrics.radius_checks import require_local_radius, require_representative_size

SMALLEST_GRID = 62.5  # on a shorter cloud, PointPCA's radius rounds to zero
STEPS = 1000


def grid_step(reference: PointCloud) -> float:
    """1, or a thousandth of the longest side where the unit is too large, as metres are."""
    side = reference.longest_side
    if side == 0:
        raise InputError(f"{reference.name}: all its points share one position. Check the file.")
    return 1.0 if side >= SMALLEST_GRID else side / STEPS


def rounded(value: float) -> int:
    """Halves go up, as in MATLAB for positive numbers."""
    return math.floor(value + 0.5)


def grid_radius(pair: Pair, ratio: float, metric: str) -> float:
    """`ratio` × the reference's longest side in whole steps, if both clouds allow such a search."""
    side, step = pair.reference.longest_side, grid_step(pair.reference)
    require_representative_size(pair.reference, side, metric)
    radius = step * max(rounded(ratio * side / step), 1)
    for cloud in (pair.reference, pair.distorted):
        require_local_radius(cloud, radius, metric)
    return radius
