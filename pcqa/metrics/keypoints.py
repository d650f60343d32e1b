"""GraphSIM's keypoints: random points, favouring those that smoothing moves, as it does edges."""

import math
from functools import partial

import numpy as np

from pcqa.cloud.merge import position_runs
from pcqa.cloud.point_cloud import PointCloud
from pcqa.geometry.nearest import nearest, nearest_in_block
from pcqa.geometry.tree import Block, Tree, build_tree, map_blocks
from pcqa.jit import kernel, map_ranges, unsigned
from pcqa.metrics.cached_cloud import CachedCloud
from pcqa.metrics.grid import rounded

GRAPH_SIZE = 50  # points in a neighbourhood, with its centre
PROBES = 100
PASSES = 4
POINTS_PER_KEYPOINT = 10_000
FEWEST_KEYPOINTS = 32  # the original has no floor, and draws none from under 5,000 points


def draw_keypoints(reference: CachedCloud, seed: int) -> PointCloud:
    """Drawn with replacement. They do not depend on the order of the reference's points."""
    cloud = reference.merged()
    cloud.require_points(GRAPH_SIZE, "graphsim")
    variation = local_variation(cloud)
    count = max(rounded(len(reference) / POINTS_PER_KEYPOINT), FEWEST_KEYPOINTS)
    drawn = np.random.default_rng(seed).choice(len(cloud), count, p=variation / variation.sum())
    return cloud.select(drawn)


def graph_reach(tree: Tree, points: np.ndarray) -> float:
    """The largest squared distance to the 50th neighbour, among 100 evenly spaced `points`."""
    rows = np.unique((np.linspace(0, len(points) - 1, PROBES) + 0.5).astype(int))
    k = min(GRAPH_SIZE, len(points))
    return float(nearest(tree, build_tree(points[rows]), k).squared.max())


def local_variation(cloud: CachedCloud) -> np.ndarray:
    """[N]: the squared distance that each of these distinct points moves when they are smoothed."""
    tree, points = cloud.tree(), cloud.points
    by_height = position_runs(PointCloud(points[:, [2, 0, 1]]))[0]
    sharpness = 4 / graph_reach(tree, points.take(by_height, axis=0))
    links = np.empty((len(cloud), GRAPH_SIZE - 1), np.int32)

    def link(block: Block) -> None:
        links[block.rows] = nearest_in_block(tree, block, GRAPH_SIZE).indices[:, 1:]

    map_blocks(link, tree)
    smoothed = points
    for _ in range(PASSES):
        before, smoothed = smoothed, np.empty_like(points)
        map_ranges(partial(_smooth, points, links, sharpness, before, smoothed), len(cloud), 8192)
    smoothed -= points
    return np.einsum("nc,nc->n", smoothed, smoothed)


@kernel
def _smooth(
    points: np.ndarray,
    links: np.ndarray,
    sharpness: float,
    before: np.ndarray,
    after: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Weights are computed again in each pass: storing them would take 200 MB a million points."""
    for i in range(start, stop):
        total = x = y = z = closest = last = 0.0
        weight = 1.0
        for j in range(links.shape[1]):
            p = unsigned(links[i, j])
            dx, dy = points[p, 0] - points[i, 0], points[p, 1] - points[i, 1]
            squared = dx * dx + dy * dy + (points[p, 2] - points[i, 2]) ** 2
            if j == 0:
                closest = last = squared  # weights relative to the largest cannot all underflow
            if squared != last:  # voxels come in long runs of one distance
                weight, last = math.exp((closest - squared) * sharpness), squared
            total, x = total + weight, x + weight * before[p, 0]
            y, z = y + weight * before[p, 1], z + weight * before[p, 2]
        after[i, 0], after[i, 1], after[i, 2] = x / total, y / total, z / total
