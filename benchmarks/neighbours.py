"""How many neighbours the metrics whose radius follows the bounding box must visit."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import pcqa
from pcqa.metrics.keypoints import FEWEST_KEYPOINTS, GRAPH_SIZE, POINTS_PER_KEYPOINT

SAMPLE, PROBES = 200_000, 2_000


def neighbours_visited(metric: str, reference: Path) -> float | None:
    """An estimate at the default settings, for two clouds as dense as the reference.

    None for the other metrics. The reference must lie near the origin.
    """
    if metric not in ("pcqm", "pointpca", "graphsim"):
        return None
    points = pcqa.read(reference).points
    count, sides = len(points), np.ptp(points, axis=0)
    rng = np.random.default_rng(0)
    tree, probes = KDTree(rng.choice(points, SAMPLE)), rng.choice(points, PROBES)

    def ball(radius: float) -> float:
        return tree.query_ball_point(probes, radius, return_length=True).mean() * count / SAMPLE

    if metric == "pcqm":  # the statistics, two curvatures and the projection
        return count * (ball(0.008 * sides.max()) + 2 * ball(0.004 * sides.max()) + 20)
    if metric == "pointpca":  # in both clouds, the PCA and the statistics
        return 2 * count * (ball(0.008 * sides.max()) + 9)
    # Choosing the keypoints, then a graph in both clouds around each.
    keypoints = max(count / POINTS_PER_KEYPOINT, FEWEST_KEYPOINTS)
    return GRAPH_SIZE * count + 2 * keypoints * ball(sides.min() / 10)
