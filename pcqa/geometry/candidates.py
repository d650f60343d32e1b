"""The points near one leaf of queries, laid out for vectorised distance loops."""

from typing import NamedTuple

import numpy as np

from pcqa.geometry.tree import LEAF_SIZE, Tree, box_distance, point_distance
from pcqa.jit import inlined, kernel, signed, unsigned

OVERFLOW = -1


class Candidates(NamedTuple):
    """One thread's scratch space, for up to C candidates."""

    xyz: np.ndarray  # float64 [3, C]
    indices: np.ndarray  # int32 [C], original indices
    squared: np.ndarray  # float64 [C], squared distances to the current query
    stack: np.ndarray  # int32, for walking the tree


@kernel
def new_candidates(tree: Tree, capacity: int) -> Candidates:
    size = capacity + LEAF_SIZE
    stack = np.empty(tree.depth + 2, np.int32)
    return Candidates(np.empty((3, size)), np.empty(size, np.int32), np.empty(size), stack)


@kernel
def gather(tree: Tree, box: np.ndarray, reach: float, candidates: Candidates) -> int:
    """Collect the points within squared distance `reach` of `box` [6], in tree order.

    Returns their number, or OVERFLOW if they do not fit.
    """
    low, high = (box[0], box[1], box[2]), (box[3], box[4], box[5])
    xyz, indices, _, stack = candidates
    count = unsigned(0)
    stack[0], pending = 0, 1
    while pending:
        pending -= 1
        node = stack[pending]
        if box_distance(tree.boxes, node, low, high) > reach:
            continue
        child = tree.children[node]
        if child:
            stack[pending], stack[pending + 1] = child + 1, child
            pending += 2
            continue
        if signed(count) + LEAF_SIZE > len(indices):
            return OVERFLOW
        for i in range(unsigned(tree.spans[node, 0]), unsigned(tree.spans[node, 1])):
            x, y, z = tree.xyz[0, i], tree.xyz[1, i], tree.xyz[2, i]
            dx = x - min(max(x, low[0]), high[0])
            dy = y - min(max(y, low[1]), high[1])
            dz = z - min(max(z, low[2]), high[2])
            xyz[0, count], xyz[1, count], xyz[2, count], indices[count] = x, y, z, tree.order[i]
            count += unsigned(dx * dx + dy * dy + dz * dz <= reach)
    return signed(count)


@inlined
def measure(xyz: np.ndarray, count: int, x: float, y: float, z: float, squared: np.ndarray) -> None:
    """Fill `squared` with the squared distances from (x, y, z) to `xyz[:, :count]`."""
    for i in range(count):
        squared[i] = point_distance(xyz, i, (x, y, z))


@inlined
def count_within(squared: np.ndarray, count: int, limit: float) -> int:
    inside = 0
    for i in range(count):
        inside += squared[i] <= limit
    return inside


@inlined
def pick_within(squared: np.ndarray, count: int, limit: float, picked: np.ndarray) -> int:
    """Write the positions with `squared` ≤ `limit` to `picked`, which needs one spare entry."""
    found = unsigned(0)
    for i in range(count):
        picked[found] = i
        found += unsigned(squared[i] <= limit)
    return signed(found)
