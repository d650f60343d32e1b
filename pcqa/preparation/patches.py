"""Which points make up each patch.

A patch has thousands of points and needs them in no order of distance, so it is cut from a ball
that holds a few more. That is several times as fast as a search that ranks them.
"""

import numpy as np

from pcqa.geometry.candidates import OVERFLOW, Candidates, gather, new_candidates
from pcqa.geometry.radius import gather_all
from pcqa.geometry.sampling import farthest_points
from pcqa.geometry.tree import Tree

ROOM = 4  # a ball may hold this many patches


def patch_members(tree: Tree, xyz: np.ndarray, size: int, first: int) -> np.ndarray:
    """The `size` nearest points of ⌊N / size⌋ + 1 anchors, int32 [K, size], in tree order.

    `xyz` is the tree's points as float32. Ties go to the earlier point, and a cloud that is smaller
    than a patch repeats its nearest points.
    """
    count = xyz.shape[1]
    if count < size:
        squared = np.square(tree.xyz - tree.xyz[:, [first]]).sum(axis=0)
        nearest_first = np.argsort(squared, kind="stable").astype(np.int32)
        return np.sort(np.resize(nearest_first, (1, size)))
    tree = tree._replace(order=np.arange(count, dtype=np.int32))
    scratch, reach = new_candidates(tree, ROOM * size), float(size)
    patches = []
    for anchor in farthest_points(xyz, count // size + 1, first):
        indices, squared = _ball(tree, tree.xyz[:, anchor], size, reach, scratch)
        farthest = np.partition(squared, size - 1)[size - 1]
        inside = squared < farthest
        inside[np.flatnonzero(squared == farthest)[: size - np.count_nonzero(inside)]] = True
        patches.append(indices[inside])
        reach = 1.5 * farthest or reach
    return np.stack(patches)


def _ball(
    tree: Tree, centre: np.ndarray, k: int, reach: float, scratch: Candidates
) -> tuple[np.ndarray, np.ndarray]:
    """The indices and squared distances of at least the k nearest points. `reach` is a guess."""
    box, low, high = np.tile(centre, 2), 0.0, np.inf
    while (found := gather(tree, box, reach, scratch)) < k:
        low, high = (low, reach) if found == OVERFLOW else (reach, high)
        reach = min(3 * reach, (low + high) / 2)
        if reach in (low, high):  # too many points lie at one distance
            found, scratch = gather_all(tree, box, high, scratch)
            break
    return scratch.indices[:found], np.square(scratch.xyz[:, :found] - centre[:, None]).sum(axis=0)
