"""Grids over a cloud. Lengths are shares of its longest side."""

import numpy as np

from pcqa.cloud.point_cloud import PointCloud


def length(cloud: PointCloud, share: float) -> float:
    return share * (cloud.longest_side or 1.0)


def cell_positions(cloud: PointCloud, cell: float) -> np.ndarray:
    """Each point's cell, as whole numbers [N, 3]."""
    return np.floor((cloud.points - cloud.bounds[0]) / length(cloud, cell))


def cell_keys(cloud: PointCloud, cell: float) -> np.ndarray:
    x, y, z = cell_positions(cloud, cell).astype(np.int64).T
    return x << 42 | y << 21 | z


class Cells:
    """The M occupied cells of a grid."""

    def __init__(self, cloud: PointCloud, cell: float) -> None:
        _, self.of_point, self.counts = np.unique(
            cell_keys(cloud, cell), return_inverse=True, return_counts=True
        )

    def means(self, values: np.ndarray) -> np.ndarray:
        """From the points' values [N, C] to the cells' [M, C]."""
        sums = np.stack([np.bincount(self.of_point, channel) for channel in values.T], axis=1)
        return sums / self.counts[:, None]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From the cells' values [M, …] to the points' [N, …]."""
        return values.take(self.of_point, axis=0)
