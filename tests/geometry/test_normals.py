from itertools import permutations, product

import numba
import numpy as np
import pytest
from scipy.spatial import KDTree

from pcqa.geometry.normals import estimate_normals
from pcqa.geometry.pca import principal_axes
from pcqa.geometry.tree import build_tree
from tests.clouds import AWKWARD, sphere


def normals_of(points, **options):
    return estimate_normals(points, build_tree(points), **options)


def test_principal_axes_equal_lapack_even_for_repeated_eigenvalues():
    solve = numba.njit(lambda matrix: principal_axes(matrix))
    rng = np.random.default_rng(0)
    spectra = [[1, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 0], [1, 1e-9, 1e-12], *rng.random((200, 3))]
    for spectrum in spectra:
        rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
        matrix = rotation @ np.diag(spectrum) @ rotation.T
        values, *axes = map(np.array, solve(tuple(matrix.flat[[0, 4, 8, 1, 2, 5]])))
        axes = np.array(axes)
        np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1], atol=1e-14)
        np.testing.assert_allclose(axes @ axes.T, np.eye(3), atol=1e-14)
        np.testing.assert_allclose(axes @ matrix @ axes.T, np.diag(values), atol=1e-14)


def test_evenly_spaced_eigenvalues_keep_their_order():
    solve = numba.njit(lambda matrix: principal_axes(matrix)[0])
    for diagonal in permutations([1.0, 2.0, 3.0]):
        for zeros in product([0.0, -0.0], repeat=3):
            assert solve((*diagonal, *zeros)) == pytest.approx((3, 2, 1))


def test_normals_are_the_least_variance_axis_of_the_nearest_points():
    points = sphere(3000) + np.random.default_rng(1).normal(0, 0.01, (3000, 3))
    near = points[KDTree(points).query(points, 30)[1]]
    expected = np.linalg.svd(near - near.mean(axis=1, keepdims=True), full_matrices=False)[2][:, 2]
    np.testing.assert_allclose(np.abs((normals_of(points) * expected).sum(axis=1)), 1, atol=1e-6)


def test_a_torus_is_oriented_outwards_on_its_inner_side_too():
    around, across = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 30_000))
    ring = np.stack([np.cos(around), np.sin(around), 0 * around], axis=1)
    outward = ring * np.cos(across)[:, None] + np.outer(np.sin(across), [0, 0, 1])
    assert (normals_of(ring + 0.3 * outward) * outward).sum(axis=1).min() > 0.95


@pytest.mark.parametrize("points", [*AWKWARD.values(), np.ones((1, 3))], ids=[*AWKWARD, "single"])
def test_degenerate_clouds_still_get_unit_normals(points):
    np.testing.assert_allclose(np.linalg.norm(normals_of(points), axis=1), 1, atol=1e-6)
