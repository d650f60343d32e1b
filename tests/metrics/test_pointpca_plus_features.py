import numpy as np
import pytest
from scipy.spatial import cKDTree

import pcqa
from pcqa.geometry.tree import map_blocks
from pcqa.metrics.compare import cached
from pcqa.metrics.pair import Pair
from pcqa.metrics.pointpca_plus import SIMILARITIES, features_in_block, mean_features
from pcqa.metrics.pooling import Weighting
from tests.metrics.pairs import ORACLE_PAIRS, ball, oracle_pair, plane


def features(reference, distorted):
    return mean_features(Pair(cached(reference), cached(distorted)))[0][Weighting.NONE]


@pytest.mark.parametrize("name", ORACLE_PAIRS)
def test_features_match_the_original(shared, name):
    reference, distorted, entry = oracle_pair(shared, name)
    result = pcqa.compare(reference, distorted, ["pointpca_plus"], features=True)
    tolerance = 5e-3 if name.startswith("loot") else 1e-5  # voxels, or floating-point coordinates
    np.testing.assert_allclose(
        result.details["pointpca_plus"]["features"],
        entry["pointpca_plus_matlab"],
        rtol=tolerance,
        atol=1e-12,  # for features that are zero but for rounding
    )


def test_each_points_features_match_real_matlab(shared):
    folder = shared / "tables" / "pointpca-plus" / "matlab_dump"
    clouds = [pcqa.read(folder / name) for name in ("pc1.ply", "pc2.ply")]
    singles = [cloud.replace(points=cloud.points.astype(np.float32)) for cloud in clouds]
    pair = Pair(*map(cached, singles)).merged()  # MATLAB held the coordinates in single precision
    expected = np.loadtxt(folder / "preds_pc1_pc2_searchSize_3.txt", delimiter=",")
    found = np.empty_like(expected)
    for rows, values in map_blocks(
        lambda block: (block.rows, features_in_block(pair, block, 3)), pair.reference.tree()
    ):
        found[rows] = values
    # Three points span a plane, so features 30 and 31 magnify rounding noise.
    sound = np.setdiff1d(np.arange(40), [29, 30])
    np.testing.assert_allclose(found[:, sound], expected[:, sound], rtol=1e-9, atol=1e-12)


def test_identical_clouds_agree_perfectly():
    found = features(ball(voxels=True), ball(voxels=True))
    np.testing.assert_allclose(found[SIMILARITIES], 1, atol=1e-12)
    np.testing.assert_allclose(found[np.r_[6:9, 12:16, 21:24, 27:30, 38:40]], 0, atol=1e-12)
    assert found[37] == 1


def test_a_lifted_brighter_plane():
    found = features(plane(), plane((150, 150, 150), height=2))
    assert found[0] == pytest.approx(1 - 50 / 250)
    np.testing.assert_allclose(found[[12, 15, 20, 21, 23]], 2)  # the distances along the normal
    np.testing.assert_allclose(found[[13, 14, 17, 22]], 0, atol=1e-12)


def test_distances_match_scipy_from_either_cloud():
    a, b = ball(), ball(2000, noise=0.5)
    pair = Pair(cached(a), cached(b))
    for way, (own, other) in ((pair, (a, b)), (pair.swapped(), (b, a))):
        centroids = [
            c.points[cKDTree(c.points).query(own.points, 81)[1]].mean(1) for c in (own, other)
        ]
        found = mean_features(way)[0][Weighting.NONE]
        assert found[12] == pytest.approx(cKDTree(other.points).query(own.points)[0].mean())
        assert found[21] == pytest.approx(np.linalg.norm(np.subtract(*centroids), axis=1).mean())


def test_point_order_changes_nothing():
    a, b = ball(voxels=True), ball(noise=0.5, color_noise=8, voxels=True)
    order = np.random.default_rng(0).permutation(len(a))
    np.testing.assert_array_equal(features(a.select(order), b.select(order[::-1])), features(a, b))
