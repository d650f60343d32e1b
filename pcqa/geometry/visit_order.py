"""Nearest neighbours whose ties fall as they do in the official PCQM.

On voxels most neighbours are tied, and the choice among them moves PCQM by up to 12%. The official
program keeps whichever its k-d tree (an early nanoflann) meets first. This module builds a tree of
the same shape and walks it in the same order.
"""

from typing import NamedTuple

import numpy as np

from pcqa.geometry.nearest import Neighbours
from pcqa.geometry.pca import Vector
from pcqa.geometry.tree import Block, Tree, box_distance, point_distance
from pcqa.jit import inlined, kernel, kernel_with, signed, unsigned

LEAF_SIZE = 10
NEARLY_LONGEST = 0.99999
MARGIN = 1.3  # how much farther (squared) than the last point's to look for the k-th neighbour


class OrderedTree(NamedTuple):
    tree: Tree  # fit for radius searches too; its spans hold no lowest index
    axes: np.ndarray  # uint8 [M], the axis that each inner node is cut across
    gaps: np.ndarray  # float64 [M, 2]: along it, where the left child ends and the right begins


def build_ordered_tree(points: np.ndarray) -> OrderedTree:
    xyz = np.array(points.T, order="C")
    order = np.arange(len(points), dtype=np.int32)
    most = 2 * len(points)  # nodes; the pages of those that are not needed are never touched
    spans, children = np.zeros((most, 3), np.int32), np.zeros(most, np.int32)
    boxes, axes, gaps = np.empty((most, 6)), np.empty(most, np.uint8), np.empty((most, 2))
    count, depth = _build(xyz, order, spans, boxes, children, axes, gaps)
    leaves = np.flatnonzero(children[:count] == 0).astype(np.int32)
    leaves = leaves[np.argsort(spans[leaves, 0])]
    tree = Tree(xyz, order, spans[:count], boxes[:count], children[:count], leaves, depth)
    return OrderedTree(tree, axes[:count], gaps[:count])


def first_met_in_block(ordered: OrderedTree, block: Block, k: int) -> Neighbours:
    """The k nearest points for each of `block.rows`, by distance and then by order of visit."""
    shape = block.stop - block.start, k
    result = Neighbours(np.empty(shape, np.int32), np.empty(shape))
    _search_block(ordered, block.tree.xyz, block.start, *result)
    return result


@kernel
def _build(
    xyz: np.ndarray,
    order: np.ndarray,
    spans: np.ndarray,
    boxes: np.ndarray,
    children: np.ndarray,
    axes: np.ndarray,
    gaps: np.ndarray,
) -> tuple[int, int]:
    """Fill in the nodes, and return their number and the depth."""
    misplaced = np.empty(len(order) + 1, np.uint32)
    cells = np.empty_like(boxes)  # a stack; a cell is its parent's, cut in two, and may be loose
    pending = np.empty((len(boxes), 2), np.int32)  # node and level, beside `cells`
    spans[0, 1] = len(order)
    _fit_box(xyz, spans, boxes, 0)
    for side in range(6):
        cells[0, side] = boxes[0, side]
    pending[0, 0], pending[0, 1] = 0, 1
    count, depth, top = 1, 1, 0
    while top >= 0:
        node, level = pending[top, 0], pending[top, 1]
        start, stop = signed(spans[node, 0]), signed(spans[node, 1])
        depth = max(depth, level)
        if stop - start <= LEAF_SIZE:
            top -= 1
            continue
        axis = axes[node] = _cut_axis(cells, top, boxes, node)
        cut = (cells[top, axis] + cells[top, axis + 3]) / 2
        cut = min(max(cut, boxes[node, axis]), boxes[node, axis + 3])
        below = _swap_forward(xyz, order, start, stop, axis, np.nextafter(cut, -np.inf), misplaced)
        middle = start + (stop - start) // 2
        middle = max(
            below, min(middle, _swap_forward(xyz, order, below, stop, axis, cut, misplaced))
        )
        left, right = count, count + 1
        children[node], count = left, count + 2
        spans[left, 0], spans[left, 1], spans[right, 0], spans[right, 1] = (
            start,
            middle,
            middle,
            stop,
        )
        for child in range(left, count):
            _fit_box(xyz, spans, boxes, child)
        gaps[node, 0], gaps[node, 1] = boxes[left, axis + 3], boxes[right, axis]
        for side in range(6):
            cells[top + 1, side] = cells[top, side]
        cells[top, axis] = cells[top + 1, axis + 3] = cut
        pending[top, 0], pending[top + 1, 0] = right, left
        pending[top, 1] = pending[top + 1, 1] = level + 1
        top += 1
    return count, depth


@inlined
def _cut_axis(cells: np.ndarray, cell: int, boxes: np.ndarray, node: int) -> int:
    longest = 0.0
    for axis in range(3):
        longest = max(longest, cells[cell, axis + 3] - cells[cell, axis])
    chosen, record = 0, -1.0
    for axis in range(3):
        # The original's slip, kept: the spread is that of the axis chosen so far, not of this one.
        spread = boxes[node, chosen + 3] - boxes[node, chosen]
        if cells[cell, axis + 3] - cells[cell, axis] > NEARLY_LONGEST * longest and spread > record:
            chosen, record = axis, spread
    return chosen


@inlined
def _swap_forward(
    xyz: np.ndarray,
    order: np.ndarray,
    start: int,
    stop: int,
    axis: int,
    limit: float,
    misplaced: np.ndarray,
) -> int:
    """Hoare's partition, without its branches: return where the points above `limit` begin."""
    boundary = start
    for i in range(unsigned(start), unsigned(stop)):
        boundary += xyz[axis, i] <= limit
    count = unsigned(0)
    for i in range(unsigned(start), unsigned(boundary)):
        misplaced[count] = i
        count += unsigned(xyz[axis, i] > limit)
    if count == 0:
        return boundary
    for i in range(unsigned(boundary), unsigned(stop)):
        misplaced[count] = i
        count += unsigned(xyz[axis, i] <= limit)
    for pair in range(signed(count) // 2):
        i, j = misplaced[pair], misplaced[signed(count) - 1 - pair]
        order[i], order[j] = order[j], order[i]
        for row in range(3):
            xyz[row, i], xyz[row, j] = xyz[row, j], xyz[row, i]
    return boundary


@kernel_with(fastmath={"nnan", "nsz"}, _nrt=False, no_cpython_wrapper=True)
def _fit_box(xyz: np.ndarray, spans: np.ndarray, boxes: np.ndarray, node: int) -> None:
    for axis in range(3):
        low, high = np.inf, -np.inf
        for i in range(unsigned(spans[node, 0]), unsigned(spans[node, 1])):
            low = xyz[axis, i] if xyz[axis, i] < low else low
            high = xyz[axis, i] if xyz[axis, i] > high else high
        boxes[node, axis], boxes[node, axis + 3] = low, high


@kernel
def _search_block(
    ordered: OrderedTree, queries: np.ndarray, start: int, indices: np.ndarray, squared: np.ndarray
) -> None:
    k = indices.shape[1]
    size = 3 * k + 2 * LEAF_SIZE
    met, distances = np.empty((2, size), np.int32), np.empty(2 * size)
    stack = np.empty(ordered.tree.depth + 2, np.int32)
    kth = np.inf
    for row in range(len(indices)):
        point = queries[0, start + row], queries[1, start + row], queries[2, start + row]
        for reach in (MARGIN * kth, 4 * kth, np.inf):
            count = _walk(ordered, point, reach, stack, met, distances, indices, squared, row)
            if count >= k:
                break
        _keep_best(met, distances, count, indices, squared, row)
        kth = squared[row, k - 1]
        for j in range(k):
            indices[row, j] = ordered.tree.order[indices[row, j]]


@inlined
def _walk(
    ordered: OrderedTree,
    point: Vector,
    reach: float,
    stack: np.ndarray,
    met: np.ndarray,
    distances: np.ndarray,
    indices: np.ndarray,
    squared: np.ndarray,
    row: int,
) -> int:
    """List in `met[0]` and `distances` the points within `reach`, in the order of visit.

    A list that grows long is cut down to its best k, and the reach with it.
    """
    tree, axes, gaps = ordered
    k, count = indices.shape[1], unsigned(0)
    stack[0], pending = 0, 1
    while pending:
        pending -= 1
        node = unsigned(stack[pending])
        if box_distance(tree.boxes, node, point, point) > reach:
            continue
        while tree.children[node]:
            along = point[0] if axes[node] == 0 else point[1] if axes[node] == 1 else point[2]
            past_left, past_right = along - gaps[node, 0], along - gaps[node, 1]
            right_first = past_left + past_right >= 0
            stack[pending] = tree.children[node] + 1 - right_first
            pending += (past_left if right_first else past_right) ** 2 <= reach
            node = unsigned(tree.children[node] + right_first)
        for i in range(unsigned(tree.spans[node, 0]), unsigned(tree.spans[node, 1])):
            distance = point_distance(tree.xyz, i, point)
            met[0, count], distances[count] = i, distance
            count += unsigned(distance <= reach)
        if signed(count) > 2 * k:
            _keep_best(met, distances, signed(count), indices, squared, row)
            for j in range(k):
                met[0, j], distances[j] = indices[row, j], squared[row, j]
            count, reach = unsigned(k), np.nextafter(distances[k - 1], -np.inf)
    return signed(count)


@kernel_with(_nrt=False, no_cpython_wrapper=True)
def _keep_best(
    met: np.ndarray,
    distances: np.ndarray,
    count: int,
    indices: np.ndarray,
    squared: np.ndarray,
    row: int,
) -> None:
    """Stably sort by counting nearer points, into the result's row. `met[1]` counts equals."""
    padded = (count + 15) // 16 * 16
    for j in range(count, padded):
        distances[j] = np.inf
    for j in range(count):
        met[1, j] = 0
    for j in range(count):
        nearer = unsigned(0)
        for i in range(padded):
            nearer += unsigned(distances[i] < distances[j])
        slot = nearer + unsigned(met[1, nearer])
        met[1, nearer] += 1
        if slot < unsigned(indices.shape[1]):
            indices[row, slot], squared[row, slot] = met[0, j], distances[j]
