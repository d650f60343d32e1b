import numpy as np
import pytest
import scipy.linalg

from pcqa.geometry.nearest import nearest_in_block
from pcqa.geometry.quadric import fit_neighbours, fit_within
from pcqa.geometry.tree import build_tree, map_blocks
from tests.clouds import AWKWARD, sphere


def pivoted_qr_fit(offsets):
    axes = np.linalg.eigh(np.cov(offsets.T))[1].T[::-1]
    axes = axes * np.sign(axes[range(3), abs(axes).argmax(axis=1)])[:, None]
    x, y, z = axes @ offsets.T
    q, r, terms = scipy.linalg.qr(np.c_[x * x, y * y, x * y, x, y, x**0], pivoting=True)
    rank = min(len(offsets), 6)
    coefficients = np.zeros(6)
    coefficients[terms[:rank]] = np.linalg.solve(r[:rank, :rank], (q.T @ z)[:rank])
    return coefficients, axes


@pytest.mark.parametrize("k", [4, 5, 20])
def test_fits_match_pivoted_qr_even_with_too_few_points(k):
    points = 10 * AWKWARD["volume"]
    queries = points[:60] + 0.1
    tree = build_tree(points)

    def check(block):
        neighbours = nearest_in_block(tree, block, k).indices
        fits = fit_neighbours(points, block, neighbours)
        for q, row in enumerate(block.rows):
            coefficients, axes = pivoted_qr_fit(points[neighbours[q]] - queries[row])
            np.testing.assert_allclose(fits.axes[q], axes, atol=1e-9)
            np.testing.assert_allclose(fits.coefficients[q], coefficients, rtol=1e-7, atol=1e-9)

    map_blocks(check, build_tree(queries))


def test_a_ball_on_a_sphere_has_its_curvature():
    tree = build_tree(5 * sphere(4000))
    for fits in map_blocks(lambda block: fit_within(tree, block, 0.8**2), tree):
        np.testing.assert_allclose(abs(fits.coefficients[:, :2].sum(axis=1)), 1 / 5, rtol=0.02)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_clouds_give_finite_fits(name):
    tree = build_tree(AWKWARD[name])
    for fits in map_blocks(lambda block: fit_within(tree, block, 0.04), tree):
        assert np.isfinite(fits.coefficients).all()
        assert fits.counts.min() >= 1
