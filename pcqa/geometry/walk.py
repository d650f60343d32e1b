"""The k nearest neighbours of one point, whatever the cloud looks like."""

import numpy as np

from pcqa.geometry.tree import Tree, box_distance, point_distance
from pcqa.jit import inlined, kernel, unsigned

NO_INDEX = np.iinfo(np.int32).max


@kernel
def walk(
    tree: Tree,
    point: tuple[float, float, float],
    stack: np.ndarray,
    indices: np.ndarray,
    squared: np.ndarray,
) -> None:
    """The textbook search for one point: nearer child first, the best k in a max-heap."""
    k = len(indices)
    for j in range(k):
        indices[j], squared[j] = NO_INDEX, np.inf
    stack[0], pending = 0, 1
    while pending:
        pending -= 1
        node = stack[pending]
        gap = box_distance(tree.boxes, node, point, point)
        if not _precedes(gap, tree.spans[node, 2], squared[0], indices[0]):
            continue
        child = tree.children[node]
        if child:
            left = box_distance(tree.boxes, child, point, point)
            right_first = box_distance(tree.boxes, child + 1, point, point) < left
            stack[pending], stack[pending + 1] = child + 1 - right_first, child + right_first
            pending += 2
            continue
        for i in range(unsigned(tree.spans[node, 0]), unsigned(tree.spans[node, 1])):
            distance = point_distance(tree.xyz, i, point)
            if _precedes(distance, tree.order[i], squared[0], indices[0]):
                _replace_top(indices, squared, k, tree.order[i], distance)
    for size in range(k - 1, 0, -1):  # heapsort
        index, distance = indices[size], squared[size]
        indices[size], squared[size] = indices[0], squared[0]
        _replace_top(indices, squared, size, index, distance)


@inlined
def _precedes(squared: float, index: int, other_squared: float, other_index: int) -> bool:
    return (squared < other_squared) | ((squared == other_squared) & (index < other_index))


@inlined
def _replace_top(
    indices: np.ndarray, squared: np.ndarray, size: int, index: int, distance: float
) -> None:
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size:
            child += _precedes(
                squared[child], indices[child], squared[child + 1], indices[child + 1]
            )
        if not _precedes(distance, index, squared[child], indices[child]):
            break
        indices[slot], squared[slot] = indices[child], squared[child]
        slot = child
    indices[slot], squared[slot] = index, distance
