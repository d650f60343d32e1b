"""Exact k-nearest-neighbour search. Neighbours are ordered by distance, then by index."""

from typing import NamedTuple

import numpy as np

from pcqa.geometry.candidates import OVERFLOW, gather, measure, new_candidates
from pcqa.geometry.selection import new_selection, select
from pcqa.geometry.tree import Block, Tree, map_blocks
from pcqa.geometry.walk import walk
from pcqa.jit import inlined, kernel

MARGIN = 1.25  # how much farther (squared) than its neighbours' a point's k-th neighbour may lie
ROUNDING = 1 + 1e-12  # keeps a bound on squared distances safe in floating point
GATHERS_PER_LEAF = 3
SHARED_SEARCH_MAX_K = 512  # ranking is quadratic, so larger neighbourhoods use the heap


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
    """Answer each leaf from shared candidates, and walk the tree for a point that they fail.

    Far from the searched cloud, too many points are within reach of a whole leaf. A query then
    gathers its own, within the distance of the last query's neighbours, and with some `_slack` they
    may serve the rest of its leaf.
    """
    k = indices.shape[1]
    candidates, scratch = new_candidates(tree, 16 * k + 512), new_selection(k, index_bits)
    near_xyz, near_indices, near_squared, stack = candidates
    recent, own_box = np.empty((3, k)), np.empty(6)  # any k points, and one point as a box
    first_k = np.empty(k, np.uint32)
    for j in range(k):
        first_k[j] = j
    _remember(tree.xyz, first_k, recent)
    reach, previous, last = -1.0, (0.0, 0.0), (np.nan, np.nan, np.nan)
    row = 0
    for leaf in leaves:
        gathers_left = GATHERS_PER_LEAF if k <= SHARED_SEARCH_MAX_K else 0
        shared, stale, farthest = 0, reach >= 0, 0.0
        lent, may_lend = OVERFLOW, True
        for i in range(queries.spans[leaf, 0], queries.spans[leaf, 1]):
            point = x, y, z = queries.xyz[0, i], queries.xyz[1, i], queries.xyz[2, i]
            if point == last:
                for j in range(k):
                    indices[row, j], squared[row, j] = indices[row - 1, j], squared[row - 1, j]
                row += 1
                continue
            if stale and gathers_left > 0:
                shared = gather(tree, queries.boxes[leaf], reach, candidates)
                stale, gathers_left = False, gathers_left - 1
            count, bound = shared, reach
            if shared == OVERFLOW:
                measure(recent, k, x, y, z, near_squared)
                bound = _largest(near_squared, k)
                for axis in range(3):
                    own_box[axis] = own_box[axis + 3] = point[axis]
                if may_lend:
                    wider = ROUNDING * (bound + _slack(tree.boxes[0], queries.boxes[leaf], point))
                    lent, may_lend = gather(tree, own_box, wider, candidates), False
                count = gather(tree, own_box, bound, candidates) if lent == OVERFLOW else lent
            measure(near_xyz, count, x, y, z, near_squared)
            if select(near_squared, near_indices, count, k, previous, bound, scratch):
                for j in range(k):
                    chosen = scratch.ranked[j]
                    indices[row, j], squared[row, j] = near_indices[chosen], near_squared[chosen]
                if shared == OVERFLOW:
                    _remember(near_xyz, scratch.ranked, recent)
            else:
                walk(tree, point, stack, indices[row], squared[row])
                if shared == OVERFLOW:
                    gather(tree, own_box, squared[row, k - 1], candidates)  # at least k points
                    _remember(near_xyz, first_k, recent)
                    lent = OVERFLOW
                elif gathers_left > 0:
                    reach, stale = MARGIN * max(farthest, squared[row, k - 1]), True
            last, previous = point, (squared[row, 0], squared[row, k - 1])
            farthest = max(farthest, previous[1])
            row += 1
        reach = MARGIN * max(farthest, previous[1])


@inlined
def _slack(searched: np.ndarray, leaf: np.ndarray, point: tuple[float, float, float]) -> float:
    """The most by which |q − a|² − |q − b|² changes as q moves from `point` within the box `leaf`.

    The change is 2 (q − point) · (b − a), for points a and b in the box `searched`.
    """
    total = 0.0
    for axis in range(3):
        move = max(point[axis] - leaf[axis], leaf[axis + 3] - point[axis])
        total += 2 * move * (searched[axis + 3] - searched[axis])
    return total


@inlined
def _largest(values: np.ndarray, count: int) -> float:
    largest = 0.0
    for j in range(count):
        largest = max(largest, values[j])
    return largest


@inlined
def _remember(xyz: np.ndarray, positions: np.ndarray, recent: np.ndarray) -> None:
    for j in range(recent.shape[1]):
        for axis in range(3):
            recent[axis, j] = xyz[axis, positions[j]]
