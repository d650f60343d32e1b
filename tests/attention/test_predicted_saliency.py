import numpy as np

import pcqa
from pcqa.attention.maps import read_saliency
from pcqa.attention.predicted import predict_saliency
from tests.clouds import sphere

BALL = sphere(40_000)
SPOT = BALL @ np.array([0.48, 0.6, -0.64])


class Redness:
    name = "redness"

    def __call__(self, image):
        return (image[..., 0] > image[..., 1]).astype(np.float32)


def spotted(points, red):
    return pcqa.PointCloud(points, np.where(red[:, None], [255, 0, 0], [150, 150, 150]))


def test_saliency_returns_to_the_points_that_were_seen():
    core = BALL[: len(BALL) // 4] / 2  # as dense, red, and hidden inside
    red = np.concatenate([SPOT > 0.9, np.ones(len(core), bool)])
    cloud = spotted(np.vstack([BALL, core]), red)
    outer, inner = np.split(predict_saliency(cloud, Redness()), [len(BALL)])
    assert (outer[SPOT > 0.94] == 1).all()
    assert not outer[SPOT < 0.85].any() and not inner.any()


def test_every_point_of_a_convex_surface_is_seen():
    assert predict_saliency(spotted(BALL, SPOT > -2), Redness()).min() == 1


def test_the_command_finds_a_spot_whatever_the_order_unit_or_colour(cli, tmp_path):
    order = np.random.default_rng(0).permutation(len(BALL))
    cloud = spotted(BALL, SPOT > 0.99)
    pcqa.write(tmp_path / "a.ply", cloud)
    pcqa.write(tmp_path / "b.ply", cloud.replace(points=BALL * 512).select(order))
    pcqa.write(tmp_path / "c.ply", pcqa.PointCloud(BALL))
    arguments = "gaze", "predict", tmp_path, "--output", tmp_path / "maps"
    assert cli(*arguments)[0] == 0
    a, b, c = (read_saliency(tmp_path / "maps" / f"{name}.npz") for name in "abc")
    assert a[SPOT > 0.99].mean() > 2 * a.mean() and a.max() == c.max() == 1
    np.testing.assert_allclose(b, a[order], atol=1e-6)
    (tmp_path / "maps" / "b.npz").unlink()
    assert cli(*arguments)[0] == 0
    np.testing.assert_array_equal(read_saliency(tmp_path / "maps" / "b.npz"), b)
    (tmp_path / "b.ply").replace(tmp_path / "a.ply")
    assert "a.npz: already exists" in cli(*arguments)[2]
