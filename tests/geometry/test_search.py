import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from pcqa.geometry.nearest import nearest
from pcqa.geometry.radius import within_in_block
from pcqa.geometry.tree import build_tree, map_blocks
from tests.clouds import AWKWARD, sphere


def queries_for(points, where):
    noise = np.random.default_rng(2).normal(0, 0.05, (200, 3))
    return {"self": points, "near": points[:200] + noise, "far": points[:200] + noise + 500}[where]


@pytest.mark.parametrize("where", ["self", "near", "far"])
@pytest.mark.parametrize("name", AWKWARD)
def test_nearest_equals_brute_force_with_ties_to_the_lowest_index(name, where):
    points = AWKWARD[name]
    queries = queries_for(points, where)
    squared = cdist(queries, points, "sqeuclidean")
    order = np.argsort(squared, axis=1, kind="stable")
    for k in (1, 2, 12, 81, min(600, len(points))):
        found = nearest(build_tree(points), build_tree(queries), k)
        np.testing.assert_array_equal(found.indices, order[:, :k])
        np.testing.assert_allclose(
            found.squared, np.take_along_axis(squared, order[:, :k], 1), 1e-14
        )


def test_nearest_equals_scipy_across_many_blocks():
    points, queries = sphere(120_000), sphere(30_000, seed=1) * 1.01
    found = nearest(build_tree(points), build_tree(queries), 30)
    np.testing.assert_array_equal(found.indices, KDTree(points).query(queries, 30)[1])


@pytest.mark.parametrize("offset", [0.3, 2, 10, 300])
@pytest.mark.parametrize("k", [1, 30])
def test_nearest_equals_scipy_far_from_a_dense_cloud(offset, k):
    points, queries = sphere(120_000), 0.5 * sphere(8_000, seed=1) + offset
    found = nearest(build_tree(points), build_tree(queries), k)
    np.testing.assert_array_equal(found.indices, KDTree(points).query(queries, range(1, k + 1))[1])


def test_a_single_point_is_its_own_neighbour_and_has_no_second():
    tree = build_tree(np.ones((1, 3)))
    assert nearest(tree, tree, 1).indices.tolist() == [[0]]
    with pytest.raises(ValueError, match="2 neighbours among 1 points"):
        nearest(tree, tree, 2)


@pytest.mark.parametrize("radius", [0, 0.1, 3])
@pytest.mark.parametrize("name", AWKWARD)
def test_radius_search_equals_brute_force(name, radius):
    points = AWKWARD[name]
    tree = build_tree(points)
    expected = cdist(points, points, "sqeuclidean")
    found = np.full(expected.shape, -1.0)

    def search(block):
        balls = within_in_block(tree, block, radius)
        found[np.repeat(block.rows, np.diff(balls.offsets)), balls.indices] = balls.squared
        return len(balls.indices)

    assert sum(map_blocks(search, tree)) == (expected <= radius**2).sum()
    np.testing.assert_allclose(found, np.where(expected <= radius**2, expected, -1), 1e-14)
