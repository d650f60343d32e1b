"""Sorting a cloud by position and merging the points that share one."""

import numpy as np

from pcqa.cloud.point_cloud import PointCloud
from pcqa.jit import inlined, kernel

GRID_BITS = 21  # three integer coordinates of this width fit one sort key
SHORT_TIE = 24  # rows that insertion sorts faster than lexsort


def position_runs(cloud: PointCloud) -> tuple[np.ndarray, np.ndarray]:
    """Sort by (x, y, z).

    Returns the order [N] and offsets [M + 1]: `order[offsets[m] : offsets[m + 1]]` are the points
    at the m-th distinct position, in no particular order.
    """
    keys = np.empty(len(cloud), np.int64)
    order = np.argsort(keys) if _pack_grid_keys(cloud.points, keys) else lexical_order(cloud.points)
    return order, _run_offsets(cloud.points, order)


def merge_duplicates(cloud: PointCloud, *, truncate_colors: bool = False) -> PointCloud:
    """Sort by (x, y, z) and keep one point per position.

    It takes the first normal in the cloud's order, and the mean colour, rounded or truncated.
    """
    order, offsets = position_runs(cloud)
    if len(offsets) > len(cloud):
        return cloud.select(order)
    merged = cloud.select(np.minimum.reduceat(order, offsets[:-1]))
    if cloud.colors is None:
        return merged
    rounding = 0.0 if truncate_colors else 0.5
    return merged.replace(colors=_mean_colors(cloud.colors, order, offsets, rounding))


def lexical_order(points: np.ndarray) -> np.ndarray:
    """The order of rows [N, C] by their first column, then their second, and so on."""
    # Sorting by x alone is several times faster than lexsort, and leaves few ties to settle.
    order = np.argsort(points[:, 0])
    tied = np.flatnonzero(_settle_short_ties(points, points[order, 0], order))
    rows = order[tied]
    order[tied] = rows[np.lexsort(points.take(rows, axis=0).T[::-1])]
    return order


@kernel
def _settle_short_ties(points: np.ndarray, sorted_x: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Sort the short runs of one x within `order`, and return a mask of the long ones."""
    unsettled, start = np.zeros(len(order), np.bool_), 0
    for stop in range(1, len(order) + 1):
        if stop < len(order) and sorted_x[stop] == sorted_x[start]:
            continue
        if stop - start > SHORT_TIE:
            unsettled[start:stop] = True
        else:
            _insertion_sort(points, order, start, stop)
        start = stop
    return unsettled


@inlined
def _insertion_sort(points: np.ndarray, order: np.ndarray, start: int, stop: int) -> None:
    for row in range(start + 1, stop):
        slot = row
        while slot > start and _precedes(points, order[slot], order[slot - 1]):
            order[slot], order[slot - 1] = order[slot - 1], order[slot]
            slot -= 1


@inlined
def _precedes(points: np.ndarray, a: int, b: int) -> bool:
    for column in range(1, points.shape[1]):
        if points[a, column] != points[b, column]:
            return points[a, column] < points[b, column]
    return False


@kernel
def _pack_grid_keys(points: np.ndarray, keys: np.ndarray) -> bool:
    """Fill `keys`, unless some coordinate is not an integer within ±2²⁰."""
    half = 1 << (GRID_BITS - 1)
    for i in range(len(points)):
        key = 0
        for axis in range(3):
            value = points[i, axis]
            if not -half <= value < half or value != np.floor(value):
                return False
            key = key << GRID_BITS | (int(value) + half)
        keys[i] = key
    return True


@kernel
def _run_offsets(points: np.ndarray, order: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(order) + 1, np.int64)
    runs = 1
    for i in range(1, len(order)):
        a, b = order[i - 1], order[i]
        offsets[runs] = i
        runs += (
            (points[a, 0] != points[b, 0])
            | (points[a, 1] != points[b, 1])
            | (points[a, 2] != points[b, 2])
        )
    offsets[runs] = len(order)
    return offsets[: runs + 1]


@kernel
def _mean_colors(
    colors: np.ndarray, order: np.ndarray, offsets: np.ndarray, rounding: float
) -> np.ndarray:
    means = np.empty((len(offsets) - 1, 3), np.uint8)
    for run in range(len(means)):
        for channel in range(3):
            total = 0
            for i in range(offsets[run], offsets[run + 1]):
                total += colors[order[i], channel]
            means[run, channel] = int(total / (offsets[run + 1] - offsets[run]) + rounding)
    return means
