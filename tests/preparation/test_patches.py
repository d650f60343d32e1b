from itertools import product

import numpy as np
import pytest

from pcqa.geometry.sampling import farthest_points
from pcqa.geometry.tree import build_tree
from pcqa.preparation.patches import patch_members

RNG = np.random.default_rng(0)
GRID = np.array(list(product(range(-9, 10), repeat=3)))
CLOUDS = {
    "a grid, full of ties": GRID,
    "far outliers": np.vstack([GRID, RNG.integers(-(2**18), 2**18, (40, 3))]),
    "a shell around one point": GRID[np.isin(np.square(GRID).sum(axis=1), (0, 74))],
    "as many points as a patch": GRID[:16],
}


@pytest.mark.parametrize("points", CLOUDS.values(), ids=CLOUDS)
def test_patches_are_the_nearest_points_by_brute_force(points):
    tree = build_tree(points)
    xyz = tree.xyz.astype(np.float32)
    first = int(np.square(xyz).sum(axis=0).argmin())
    anchors = tree.xyz.T[farthest_points(xyz, len(points) // 16 + 1, first)]
    squared = np.square(anchors[:, None] - tree.xyz.T).sum(axis=2)
    expected = np.sort(np.argsort(squared, kind="stable")[:, :16])
    np.testing.assert_array_equal(patch_members(tree, xyz, 16, first), expected)
