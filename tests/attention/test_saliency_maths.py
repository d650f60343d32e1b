import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.cluster import DBSCAN

from pcqa.attention.cone import cast_cone
from pcqa.attention.dbscan import find_noise, min_points_for, point_size_of
from pcqa.attention.fusion import fuse_frame
from pcqa.attention.logs import DIRECTION, ORIGIN
from pcqa.attention.measures import spread
from pcqa.attention.settings import MapSettings
from pcqa.attention.similarity import compare_maps
from tests.clouds import AWKWARD, sphere

EYE, AHEAD = np.zeros(3), np.array([0.0, 0, 1])


def wall(distance, spacing=0.002, half=50):
    x, y = np.mgrid[-half : half + 1, -half : half + 1].reshape(2, -1) * spacing
    return np.column_stack([x, y, np.full_like(x, distance)])


@pytest.mark.parametrize("axis", range(3))
def test_weights_on_a_wall_are_gaussian_from_the_very_axis(axis):
    points = wall(1.5)
    hit = cast_cone(np.roll(points, axis, axis=1), EYE, np.roll(AHEAD, axis), 1.2, 0.003)
    radius, slope = np.hypot(*points[:, :2].T), np.tan(np.radians(1.7))
    np.testing.assert_array_equal(hit.indices, np.flatnonzero(radius < 1.5 * slope))
    sigma = 1.55 * slope / 3
    expected = np.exp(-(radius[hit.indices] ** 2) / (2 * sigma**2)) / np.sqrt(2 * np.pi * sigma**2)
    np.testing.assert_allclose(hit.weights, expected)
    assert len(cast_cone(points, EYE, -AHEAD, 1.2, 0.003).indices) == 0


def test_an_edge_hides_only_what_is_behind_it():
    front, back = wall(1.0, 0.004, 20), wall(1.3)
    front = front[front[:, 0] <= 0]
    points = np.vstack([front, back])
    seen = points[cast_cone(points, EYE, AHEAD, 2, point_size_of(front)).indices]
    behind = seen[seen[:, 2] > 1]
    assert len(behind) > 500 and behind[:, 0].min() > 0 and (seen[:, 2] == 1).sum() > 150


@pytest.mark.parametrize("count", [3000, 30_000, 200_000])
def test_no_cone_sees_through_a_randomly_sampled_ball(count):
    points = 0.3 * sphere(count)
    size = point_size_of(points)
    for side in sphere(100, seed=1):
        hit = cast_cone(points, 1.8 * side, -side, 1, size)
        assert len(hit.indices) and (points[hit.indices] @ side > 0).all()


def test_fusion_averages_rays_then_showings_then_viewers():
    points = wall(1.0)
    aims = np.array([[x, 0, 1] for x in (-0.02, -0.01, 0, 0.015, 9)])
    rays = pd.DataFrame(np.hstack([0 * aims, aims]), columns=ORIGIN + DIRECTION)
    rays = rays.assign(viewer=list("aaaba"), showing=[0, 0, 1, 2, 1], error=1.0)
    fused = fuse_frame(points, rays, MapSettings(point_size=0.003, min_points=1))
    each = [np.bincount(*cast_cone(points, EYE, aim, 1, 0.003), len(points)) for aim in aims]
    expected = ((each[0] + each[1]) / 2 + each[2]) / 2 + each[3]
    np.testing.assert_allclose(fused.saliency, expected / expected.max(), rtol=1e-6)
    assert fused.fates.tolist() == ["kept"] * 4 + ["missed the cloud"]
    assert not fuse_frame(points, rays[:0]).saliency.any()


@pytest.mark.parametrize("name", AWKWARD)
def test_noise_equals_scikit_learns(name):
    points = AWKWARD[name]
    for min_points, eps in [(5, 0.06), (40, 0.2), (20, 2.0), (900, 0.7), (125, None), (4000, 9.0)]:
        noise, used = find_noise(points, min_points, eps)
        reference = DBSCAN(used or 1e-12, min_samples=min_points, algorithm="kd_tree")
        np.testing.assert_array_equal(noise, reference.fit_predict(points) == -1)


def test_dbscans_parameters():
    assert (min_points_for(0.0012), min_points_for(0.05)) == (125, 64)
    grid_neighbours = (4 + 4 * np.sqrt(2) + 2 * 2) / 10
    assert point_size_of(wall(1, half=150)) == pytest.approx(0.002 * grid_neighbours, rel=0.01)
    assert not find_noise(sphere(100), 125)[0].any()


def test_spread_is_the_mean_pairwise_distance():
    points = sphere(6000) * [1, 3, 0.2]
    assert spread(points[:2048]) == pytest.approx(pdist(points[:2048]).mean(), rel=1e-12)
    assert spread(points) == pytest.approx(pdist(points).mean(), rel=1e-3)
    assert np.isnan(spread(points[:1]))


@pytest.mark.parametrize("seed", range(3))
def test_emd_equals_the_network_simplex_of_pot(seed):
    ot = pytest.importorskip("ot")
    points, spots = sphere(20_000, seed), sphere(2, seed + 9)
    first, second = (np.maximum(points @ spot - 0.3, 0) ** (1 + seed) for spot in spots)
    used = pd.DataFrame(points)[(first > 0) | (second > 0)]
    signatures = []
    for saliency in (first, second):
        levels = saliency[used.index] / saliency.max()
        groups = used.groupby(np.digitize(levels, np.linspace(0, 1, 31)[1:-1]))
        signatures.append((groups.mean(), groups.size().to_numpy() / len(used)))
    (p, w), (q, u) = signatures
    ground = np.array(
        [
            [0.5 * abs(i - j) / 30 + 0.5 * np.linalg.norm(p.loc[i] - q.loc[j]) for j in q.index]
            for i in p.index
        ]
    )
    found = compare_maps(points, first, second)
    assert found.emd == pytest.approx(ot.emd2(w, u, ground), rel=1e-9)
    assert vars(compare_maps(points, second, first)) == pytest.approx(vars(found))


def test_similarity_of_equal_opposite_and_empty_maps():
    points, left, right = np.eye(3), np.array([1.0, 0, 0]), np.array([0, 1.0, 0])
    same = compare_maps(points, left + right / 2, 4 * left + 2 * right)
    assert (same.pcc, same.emd, same.emd_similarity) == pytest.approx((1, 0, 1))
    apart = compare_maps(points, left, right)  # cheapest: change level, and stay in place
    assert (apart.pcc, apart.emd) == pytest.approx((-1, 0.5 * 29 / 30))
    assert np.isnan(list(vars(compare_maps(points, left, 0 * left)).values())).all()
