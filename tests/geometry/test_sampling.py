import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pcqa.geometry.sampling import ball_query, farthest_points
from pcqa.geometry.tree import build_tree
from tests.clouds import AWKWARD, sphere


def plain_farthest_points(xyz, count, first):
    gaps, sample = np.full(xyz.shape[1], np.inf, np.float32), [first]
    while len(sample) < count:
        gaps = np.minimum(gaps, np.square(xyz - xyz[:, sample[-1:]]).sum(axis=0))
        gaps[sample[-1]] = -1
        sample.append(int(gaps.argmax()))
    return sample


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("order", ["tree", "file"])
def test_farthest_points_equal_brute_force(name, order):
    xyz = build_tree(AWKWARD[name]).xyz if order == "tree" else AWKWARD[name].T
    xyz = np.ascontiguousarray(xyz, np.float32)
    assert farthest_points(xyz, 300, 7).tolist() == plain_farthest_points(xyz, 300, 7)


def test_groups_lie_in_their_ball_and_use_as_much_of_it_as_fits():
    points = sphere(800).astype(np.float32)
    radii, sizes = np.array([0.15, 0.4, 0.9]), np.array([16, 32, 48])
    groups = ball_query(points.T.copy(), 100, radii, sizes)
    distances = cdist(points[:100], points)
    for radius, size, group in zip(radii, sizes, np.split(groups, [16, 48], axis=1), strict=True):
        for members, row in zip(group, distances, strict=True):
            ball = set(np.flatnonzero(row <= radius))
            assert set(members) <= ball
            assert len(set(members)) == min(size, len(ball))
