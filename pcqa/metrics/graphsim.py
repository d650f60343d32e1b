"""GraphSIM (Yang, Ma, Xu, Li and Sun, IEEE TPAMI 2020).

Around keypoints of the reference, each cloud gives a small graph of colour gradients, whose sums,
means and covariance are compared.
"""

import math
from typing import NamedTuple

import numpy as np

from pcqa.cloud.io import CloudLike, as_cloud
from pcqa.cloud.merge import lexical_order
from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError
from pcqa.geometry.nearest import nearest
from pcqa.geometry.radius import within_in_block
from pcqa.geometry.tree import Block, build_tree
from pcqa.jit import map_threads
from pcqa.metrics.cached_cloud import CachedCloud
from pcqa.metrics.keypoints import GRAPH_SIZE, draw_keypoints, graph_reach
from pcqa.metrics.memo import memoised
from pcqa.metrics.pair import Pair
from pcqa.metrics.radius_checks import require_representative_size
from pcqa.metrics.result import Result, Scorer

GAUSSIAN_COLOR_MODEL = np.array([[0.06, 0.63, 0.27], [0.30, 0.04, -0.35], [0.34, -0.60, 0.17]])
CHANNEL_WEIGHTS = np.array([6, 1, 1]) / 8
STABILISER = 0.001


class Graph(NamedTuple):
    points: np.ndarray  # [n, 3], the keypoint's neighbours
    gradients: np.ndarray  # [n, 3], on the 0–255 scale


def graphsim(pair: Pair, *, seed: int = 0, keypoints: CloudLike | None = None) -> Scorer:
    """Keypoints are drawn with `seed`, unless `keypoints` gives their positions and colours."""
    reference = pair.reference
    for cloud in (reference, pair.distorted):
        cloud.require_points(GRAPH_SIZE, "graphsim")
    require_representative_size(reference, reference.longest_side, "graphsim")
    low, high = reference.bounds
    tenth = float((high - low).min()) / 10
    if tenth == 0:
        raise InputError(
            f"{reference.name}: is flat, and graphsim's radius is a tenth of the shortest side. "
            "Use another metric."
        )
    radius = math.floor(tenth) or tenth  # the original's rounding, unless nothing would be left
    centres, own = _reference_graphs(reference, radius, seed, keypoints)
    others = _graphs(pair.distorted, centres, radius)
    similarities = map_threads(lambda both: _similarity(*both), zip(own, others, strict=True))
    channels = np.mean(similarities, axis=0)
    details = {"channels": channels.tolist(), "keypoints": len(centres), "radius": radius}
    return lambda _: Result({"graphsim": channels @ CHANNEL_WEIGHTS}, details)


@memoised
def _reference_graphs(
    reference: CachedCloud, radius: float, seed: int, keypoints: CloudLike | None
) -> tuple[PointCloud, list[Graph]]:
    centres = draw_keypoints(reference, seed) if keypoints is None else as_cloud(keypoints)
    if centres.colors is None:
        raise InputError(f"{centres.name}: has no colour. Take keypoints from the reference.")
    graphs = _graphs(reference, centres, radius)
    # Any other keypoint scores 0, even against the reference itself.
    linked = np.flatnonzero([len(graph.points) >= 2 for graph in graphs])
    if 2 * len(linked) < len(graphs):
        raise InputError(
            f"{reference.name}: most of graphsim's keypoints have under two neighbours within "
            f"{radius:.6g}, a tenth of the shortest side. Remove outliers, or use another metric "
            "if the cloud is this thin or sparse."
        )
    if keypoints is None:
        return centres.select(linked), [graphs[index] for index in linked]
    return centres, graphs


def _graphs(cloud: CachedCloud, centres: PointCloud, radius: float) -> list[Graph]:
    tree = cloud.tree()

    def around(index: int) -> Graph:
        centre = centres.select(np.array([index]))
        query = build_tree(centre.points)
        _, near, squared = within_in_block(tree, Block(query, query.leaves, 0, 1), radius)
        near = near[squared > 0]
        return _graph(centre, cloud.select(near)) if len(near) else Graph(*np.empty((2, 0, 3)))

    return map_threads(around, range(len(centres)))


def _graph(centre: PointCloud, near: PointCloud) -> Graph:
    assert centre.colors is not None and near.colors is not None
    rows = np.block([[centre.points, centre.colors], [near.points, near.colors]])
    origin = rows[0]  # x, y, z, red, green, blue
    rows = rows.take(lexical_order(rows), axis=0)
    rows = rows[np.r_[True, np.diff(rows, axis=0).any(axis=1)]]
    reach = graph_reach(build_tree(rows[:, :3]), rows[:, :3])
    x, y, z = (rows[:, :3] - origin[:3]).T
    squared = x * x + y * y + z * z
    linked = (squared > 0) & (squared <= reach)
    differences = (origin[3:] - rows[linked, 3:]) @ GAUSSIAN_COLOR_MODEL.T
    return Graph(rows[linked, :3], np.exp(-squared[linked] / reach)[:, None] * differences)


def _similarity(own: Graph, other: Graph) -> np.ndarray:
    """[3], one for each colour channel."""
    smaller, larger = sorted((own, other), key=lambda graph: len(graph.points))
    if len(smaller.points) < 2:
        return np.zeros(3)
    a, b = smaller.gradients, larger.gradients
    mass = _closeness(a.sum(axis=0) / 255, b.sum(axis=0) / 255)
    mean = _closeness(a.mean(axis=0) / 255, b.mean(axis=0) / 255)
    b = b[nearest(build_tree(larger.points), build_tree(smaller.points), 1).indices[:, 0]]
    covariance = ((a - a.mean(axis=0)) * (b - b.mean(axis=0))).sum(axis=0) / (len(a) - 1)
    spread = a.std(axis=0, ddof=1) * b.std(axis=0, ddof=1)
    return np.abs(mass * mean * (covariance + STABILISER) / (spread + STABILISER))


def _closeness(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (2 * a * b + STABILISER) / (a * a + b * b + STABILISER)
