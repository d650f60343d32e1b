"""DBSCAN's noise labels, and its two parameters as the thesis chooses them (§4.1.4, step 4).

Noise needs no clusters and no neighbour lists, only counts that may stop early. Memory is therefore
linear in the points, whatever the radius.
"""

import math

import numpy as np

from pcqa.geometry.candidates import count_within, measure
from pcqa.geometry.nearest import nearest
from pcqa.geometry.tree import LEAF_SIZE, Block, Tree, box_distance, build_tree, map_blocks
from pcqa.jit import inlined, kernel, unsigned

SIZE_NEIGHBOURS = 10
SAMPLE = 2000  # points that stand for the cloud in a mean distance or a k-distance graph
BATCH = 512  # candidates measured between two checks for an early stop


def point_size_of(points: np.ndarray) -> float:
    """The mean distance to the 10 nearest neighbours, at which the thesis displays points."""
    distances = _sampled_distances(build_tree(points), min(SIZE_NEIGHBOURS + 1, len(points)))
    return float(distances[:, 1:].mean()) if len(points) > 1 else 0.0


def min_points_for(point_size: float) -> int:
    """Eq. 4.1, for a point size in metres."""
    return math.ceil(2**7 / (1 + 20 * point_size))


def find_noise(
    points: np.ndarray, min_points: int, eps: float | None = None
) -> tuple[np.ndarray, float]:
    """Which of `points` [N, 3] are noise, and the radius used: `eps`, or the k-distance knee.

    As in scikit-learn, the radius is inclusive and a point is its own neighbour. Too few points for
    a k-distance graph are all kept, and the radius is NaN.
    """
    noise = np.zeros(len(points), bool)
    if not len(points) or min_points <= 1 or (eps is None and len(points) < min_points):
        return noise, math.nan
    tree = build_tree(points)
    if eps is None:  # nudged, so that rounding cannot exclude the knee's own neighbour
        eps = _knee(_sampled_distances(tree, min_points)[:, -1]) * (1 + 1e-9)
    everyone = np.ones(len(points), bool)
    core = _has_neighbours(tree, everyone, everyone, eps, min_points)
    noise[tree.order] = ~core & ~_has_neighbours(tree, ~core, core, eps, 1)
    return noise, eps


def _sampled_distances(tree: Tree, k: int) -> np.ndarray:
    sample = tree.xyz[:, :: -(-len(tree.order) // SAMPLE)].T  # tree order spreads it evenly
    return np.sqrt(nearest(tree, build_tree(sample), k).squared)


def _knee(distances: np.ndarray) -> float:
    """Where the upper half of the sorted curve lies farthest below its chord."""
    curve = np.sort(distances)[len(distances) // 2 :]
    return float(curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)])


def _has_neighbours(
    tree: Tree, asking: np.ndarray, counted: np.ndarray, eps: float, needed: int
) -> np.ndarray:
    """Which `asking` points have `needed` `counted` points within `eps`. All in tree order."""
    before = np.concatenate([[0], np.cumsum(counted)])
    answer = np.zeros(len(asking), bool)

    def search(block: Block) -> None:
        _count(tree, block.leaves, asking, before, float(eps) ** 2, needed, answer)

    map_blocks(search, tree)
    return answer


@kernel
def _count(
    tree: Tree,
    leaves: np.ndarray,
    asking: np.ndarray,
    before: np.ndarray,
    reach: float,
    needed: int,
    answer: np.ndarray,
) -> None:
    """Walk the tree once per leaf, nearer nodes first. Nodes wholly in reach count at once."""
    boxes, spans, xyz = tree.boxes, tree.spans, tree.xyz
    stack, found = np.empty(tree.depth + 2, np.int32), np.empty(LEAF_SIZE, np.int64)
    batch, squared = np.empty((3, BATCH + LEAF_SIZE)), np.empty(BATCH + LEAF_SIZE)
    for leaf in leaves:
        start, size = spans[leaf, 0], spans[leaf, 1] - spans[leaf, 0]
        fewest = needed
        for q in range(size):
            found[q] = 0 if asking[start + q] else needed
            fewest = min(fewest, found[q])
        low = boxes[leaf, 0], boxes[leaf, 1], boxes[leaf, 2]
        high = boxes[leaf, 3], boxes[leaf, 4], boxes[leaf, 5]
        stack[0], pending, shared, held = 0, 1, 0, 0
        while pending and fewest + shared < needed:
            pending -= 1
            node = stack[pending]
            members, child = before[spans[node, 1]] - before[spans[node, 0]], tree.children[node]
            if members == 0 or box_distance(boxes, node, low, high) > reach:
                pass
            elif _farthest(boxes, node, low, high) <= reach:
                shared += members
            elif child:
                left = box_distance(boxes, child, low, high)
                right_first = box_distance(boxes, child + 1, low, high) < left
                stack[pending], stack[pending + 1] = child + 1 - right_first, child + right_first
                pending += 2
            else:
                for i in range(spans[node, 0], spans[node, 1]):
                    at, to = unsigned(i), unsigned(held)
                    batch[0, to], batch[1, to], batch[2, to] = xyz[0, at], xyz[1, at], xyz[2, at]
                    held += before[i + 1] - before[i]
            if held >= BATCH or not pending:
                fewest = needed
                for q in range(size):
                    if found[q] + shared < needed:
                        i = start + q
                        measure(batch, held, xyz[0, i], xyz[1, i], xyz[2, i], squared)
                        found[q] += count_within(squared, held, reach)
                    fewest = min(fewest, found[q])
                held = 0
        for q in range(size):
            answer[start + q] = asking[start + q] and found[q] + shared >= needed


@inlined
def _farthest(
    boxes: np.ndarray, node: int, low: tuple[float, float, float], high: tuple[float, float, float]
) -> float:
    """The largest squared distance between a node's box and another box."""
    x = max(boxes[node, 3] - low[0], high[0] - boxes[node, 0])
    y = max(boxes[node, 4] - low[1], high[1] - boxes[node, 1])
    z = max(boxes[node, 5] - low[2], high[2] - boxes[node, 2])
    return x * x + y * y + z * z
