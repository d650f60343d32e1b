import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pcqa.geometry.ties import MAX_TIES, nearest_ties
from pcqa.geometry.tree import build_tree, map_blocks
from pcqa.geometry.visit_order import build_ordered_tree, first_met_in_block
from pcqa.metrics.duplicates import find_duplicates
from tests.clouds import AWKWARD


def queries_for(points):
    """The points themselves, places midway between voxels, and places far away."""
    return np.vstack([points[:150], points[100:250] + 0.5, points[:100] + np.array([300, 0, 0])])


@pytest.mark.parametrize("name", AWKWARD)
def test_ties_match_brute_force(name):
    points, tolerance = AWKWARD[name], 1e-8
    queries = queries_for(points)
    squared = cdist(queries, points, "sqeuclidean")
    ordered = np.sort(squared, axis=1)[:, :MAX_TIES]
    counts = 1 + np.cumprod(np.diff(ordered) < tolerance, axis=1).sum(axis=1)

    ties = nearest_ties(build_tree(points), build_tree(queries), tolerance)

    np.testing.assert_array_equal(ties.squared, ordered[:, 0])
    np.testing.assert_array_equal(np.diff(ties.offsets), counts[ties.rows])
    np.testing.assert_array_equal(ties.exact, (ordered == ordered[:, :1]).sum(axis=1)[ties.rows])
    for row, found in zip(ties.rows, np.split(ties.indices, ties.offsets[1:-1]), strict=True):
        assert len(set(found)) == len(found)
        np.testing.assert_array_equal(squared[row, found], ordered[row, : len(found)])


def visit(ordered, query, node=0):
    """Every point, in the order of an exhaustive depth-first walk."""
    tree, axes, gaps = ordered
    if not (left := tree.children[node]):
        return list(tree.order[tree.spans[node, 0] : tree.spans[node, 1]])
    children = (left, left + 1) if query[axes[node]] < gaps[node].mean() else (left + 1, left)
    return [point for child in children for point in visit(ordered, query, child)]


@pytest.mark.parametrize("name", AWKWARD)
def test_the_first_point_met_wins_a_tie(name):
    points = AWKWARD[name]
    queries, ordered = queries_for(points)[::8], build_ordered_tree(points)
    squared = cdist(queries, points, "sqeuclidean")

    def check(block):
        for row, found in zip(block.rows, first_met_in_block(ordered, block, 20)[0], strict=True):
            met = np.array(visit(ordered, queries[row]))
            np.testing.assert_array_equal(found, met[squared[row, met].argsort(stable=True)][:20])

    map_blocks(check, build_tree(queries))


def test_duplicates_match_numpy():
    points = np.rint(AWKWARD["volume"] * 8 - 4)  # holds both 0 and −0
    _, first, groups, counts = np.unique(
        points + 0.0, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    values = np.arange(len(points), dtype=float)
    found = find_duplicates(points)
    np.testing.assert_array_equal(found.kept, np.sort(first))
    np.testing.assert_array_equal(found.counts(), counts[first.argsort()])
    np.testing.assert_allclose(
        found.mean(values), (np.bincount(groups, values) / counts)[first.argsort()]
    )
    assert find_duplicates(AWKWARD["voxels"]) is None
