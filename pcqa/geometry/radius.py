"""Exact radius search. The radius is inclusive, and neighbours come in tree order."""

from typing import NamedTuple

import numpy as np

from pcqa.geometry.candidates import (
    OVERFLOW,
    Candidates,
    gather,
    measure,
    new_candidates,
)
from pcqa.geometry.tree import Block, Tree
from pcqa.jit import kernel, unsigned


class Balls(NamedTuple):
    """Query q's neighbours are at `offsets[q] : offsets[q + 1]`."""

    offsets: np.ndarray  # int64 [Q + 1]
    indices: np.ndarray  # int32, original indices in the searched cloud
    squared: np.ndarray  # float64, squared distances


def within_in_block(tree: Tree, block: Block, radius: float) -> Balls:
    """The points of `tree` within `radius` of each of `block.rows`."""
    size = block.stop - block.start
    return Balls(*_search_block(tree, block.tree, block.leaves, size, float(radius) ** 2))


@kernel
def gather_all(
    tree: Tree, box: np.ndarray, reach: float, candidates: Candidates
) -> tuple[int, Candidates]:
    """`gather`, into larger scratch space whenever it overflows."""
    while True:
        count = gather(tree, box, reach, candidates)
        if count != OVERFLOW:
            return count, candidates
        candidates = new_candidates(tree, 2 * len(candidates.indices))


@kernel
def _search_block(
    tree: Tree, queries: Tree, leaves: np.ndarray, size: int, reach: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    candidates = new_candidates(tree, len(leaves) + 1024)
    offsets = np.zeros(size + 1, np.int64)
    indices, squared = np.empty(64 * size, np.int32), np.empty(64 * size)
    row, found = 0, unsigned(0)
    for leaf in leaves:
        count, candidates = gather_all(tree, queries.boxes[leaf], reach, candidates)
        near_xyz, near_indices, near_squared, _ = candidates
        start, stop = queries.spans[leaf, 0], queries.spans[leaf, 1]
        needed = offsets[row] + (stop - start) * count + 1
        if needed > len(indices):
            indices = _grown(indices, offsets[row], 2 * needed)
            squared = _grown(squared, offsets[row], 2 * needed)
        for i in range(start, stop):
            x, y, z = queries.xyz[0, i], queries.xyz[1, i], queries.xyz[2, i]
            measure(near_xyz, count, x, y, z, near_squared)
            for j in range(count):
                indices[found], squared[found] = near_indices[j], near_squared[j]
                found += unsigned(near_squared[j] <= reach)
            row += 1
            offsets[row] = found
    return offsets, indices[: offsets[row]], squared[: offsets[row]]


@kernel
def _grown(values: np.ndarray, used: int, size: int) -> np.ndarray:
    larger = np.empty(size, values.dtype)
    for i in range(used):
        larger[i] = values[i]
    return larger
