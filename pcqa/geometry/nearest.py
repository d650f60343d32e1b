"""Exact k-nearest-neighbour search. Neighbours are ordered by distance, then by index."""

from typing import NamedTuple

import numpy as np

from pcqa.geometry.candidates import count_within, gather, measure, new_candidates, pick_within
from pcqa.geometry.tree import Block, Tree, box_distance, map_blocks
from pcqa.jit import inlined, kernel, signed, unsigned

MARGIN = 1.25  # how much farther (squared) than its neighbours' a point's k-th neighbour may lie
GATHERS_PER_LEAF = 3
SHARED_SEARCH_MAX_K = 512  # ranking is quadratic, so larger neighbourhoods use the heap
LANES = 32  # ranking works on whole groups of this many keys
NO_INDEX = np.iinfo(np.int32).max


class Neighbours(NamedTuple):
    indices: np.ndarray  # int32 [Q, k], original indices in the searched cloud
    squared: np.ndarray  # float64 [Q, k], squared distances


def nearest(tree: Tree, queries: Tree, k: int) -> Neighbours:
    """The k nearest points of `tree` for every query, in the queries' original order.

    To avoid holding Q × k results, call `nearest_in_block` from `map_blocks` instead.
    """
    shape = len(queries.order), k
    result = Neighbours(np.empty(shape, np.int32), np.empty(shape))

    def search(block: Block) -> None:
        result.indices[block.rows], result.squared[block.rows] = nearest_in_block(tree, block, k)

    map_blocks(search, queries)
    return result


def nearest_in_block(tree: Tree, block: Block, k: int) -> Neighbours:
    """The k nearest points of `tree` for each of `block.rows`."""
    if not 1 <= k <= len(tree.order):
        raise ValueError(f"cannot find {k} neighbours among {len(tree.order)} points")
    shape = block.stop - block.start, k
    result = Neighbours(np.empty(shape, np.int32), np.empty(shape))
    index_bits = (len(tree.order) - 1).bit_length()
    _search_block(tree, block.tree, block.leaves, index_bits, *result)
    return result


@kernel
def _search_block(
    tree: Tree,
    queries: Tree,
    leaves: np.ndarray,
    index_bits: int,
    indices: np.ndarray,
    squared: np.ndarray,
) -> None:
    """Answer each leaf from shared candidates, and walk the tree for a point that they fail."""
    k = indices.shape[1]
    candidates = new_candidates(tree, 16 * k + 512)
    near_xyz, near_indices, near_squared, stack = candidates
    most = 2 * k + LANES
    picked = np.empty(most + LANES, np.uint32)
    keys, ranks = np.empty(most + LANES, np.int32), np.empty(most + LANES, np.int32)
    ranked = np.empty(most, np.uint32)
    reach = kth = -1.0
    last = (np.nan, np.nan, np.nan)
    row = 0
    for leaf in leaves:
        gathers_left = GATHERS_PER_LEAF if k <= SHARED_SEARCH_MAX_K else 0
        count, stale, farthest = 0, reach >= 0, 0.0
        for i in range(queries.spans[leaf, 0], queries.spans[leaf, 1]):
            point = queries.xyz[0, i], queries.xyz[1, i], queries.xyz[2, i]
            if point == last:
                for j in range(k):
                    indices[row, j], squared[row, j] = indices[row - 1, j], squared[row - 1, j]
            else:
                if stale:
                    count = (
                        gather(tree, queries.boxes[leaf], reach, candidates)
                        if gathers_left > 0
                        else 0
                    )
                    stale, gathers_left = False, gathers_left - 1
                measure(near_xyz, count, point[0], point[1], point[2], near_squared)
                limit = _find_limit(near_squared, count, k, most, kth, reach)
                if limit >= 0:
                    found = pick_within(near_squared, count, limit, picked)
                    _rank(
                        near_squared,
                        near_indices,
                        picked,
                        found,
                        limit,
                        index_bits,
                        keys,
                        ranks,
                        ranked,
                    )
                    for j in range(k):
                        indices[row, j] = near_indices[ranked[j]]
                        squared[row, j] = near_squared[ranked[j]]
                else:
                    _walk(tree, point, stack, indices[row], squared[row])
                    if gathers_left > 0:
                        reach, stale = MARGIN * max(farthest, squared[row, k - 1]), True
            last, kth = point, squared[row, k - 1]
            farthest = max(farthest, kth)
            row += 1
        reach = MARGIN * farthest


@inlined
def _find_limit(
    squared: np.ndarray, count: int, k: int, most: int, guess: float, reach: float
) -> float:
    """A squared distance up to `reach` that holds k to `most` candidates, or −1 if none is found.

    On a surface the count grows with the squared distance, so interpolation settles in a step or
    two, each a vectorised count.
    """
    if count < k:
        return -1.0
    snug = k + 6 + k // 8
    aim = 0.5 * (k + snug)
    low, below, high, above = 0.0, 0, -1.0, 0
    limit = min(guess * aim / k if k > 4 else reach, reach)
    for attempt in range(16):
        inside = count_within(squared, count, limit)
        if inside >= k:
            high, above = limit, inside
        elif limit == reach:
            return -1.0
        else:
            low, below = limit, inside
        if high < 0:
            limit = min(limit * aim / inside, reach) if inside and limit else reach
        elif above <= snug or (attempt >= 1 and above <= most):  # ties may allow no snug limit
            return high
        elif attempt < 2:
            limit = low + (high - low) * (aim - below) / (above - below)
        else:
            limit = 0.5 * (low + high)
    return -1.0


@inlined
def _rank(
    squared: np.ndarray,
    indices: np.ndarray,
    picked: np.ndarray,
    found: int,
    limit: float,
    index_bits: int,
    keys: np.ndarray,
    ranks: np.ndarray,
    ranked: np.ndarray,
) -> None:
    """Sort `picked[:found]` by (distance, index) into `ranked`.

    A 31-bit key holds a coarse distance above the index. Counting each key's smaller keys
    vectorises and never branches; insertion then mends the few that the coarse distance misplaced.
    """
    scale = ((1 << (31 - index_bits)) - 1) / limit if limit > 1e-290 else 0.0
    for j in range(found):
        keys[j] = signed(squared[picked[j]] * scale) << index_bits | indices[picked[j]]
        ranks[j] = 0
    for j in range(found, found + 3):
        keys[j] = NO_INDEX
    padded = (found + LANES - 1) // LANES * LANES
    for j in range(0, found, 4):
        a, b, c, d = keys[j], keys[j + 1], keys[j + 2], keys[j + 3]
        for i in range(padded):
            key = keys[i]
            ranks[i] += (
                np.int32(a < key) + np.int32(b < key) + np.int32(c < key) + np.int32(d < key)
            )
    for j in range(found):
        ranked[np.uint32(ranks[j])] = picked[j]
    largest = 0.0
    for j in range(found):
        moving = ranked[j]
        if squared[moving] >= largest:
            largest = squared[moving]
            continue
        slot = j
        while slot > 0 and squared[ranked[slot - 1]] > squared[moving]:
            ranked[slot] = ranked[slot - 1]
            slot -= 1
        ranked[slot] = moving


@kernel
def _walk(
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
            x, y, z = (
                tree.xyz[0, i] - point[0],
                tree.xyz[1, i] - point[1],
                tree.xyz[2, i] - point[2],
            )
            distance = x * x + y * y + z * z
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
