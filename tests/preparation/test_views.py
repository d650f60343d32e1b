import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import pcqa
from pcqa.geometry.sampling import run_boxes
from pcqa.preparation.camera import BACKGROUND, VIEWS, Camera, Window, visible_points
from pcqa.preparation.prepared import prepare
from pcqa.preparation.settings import FULL_VIEWS, Preparation, ViewSettings
from pcqa.synthetic.distortions import distort
from pcqa.synthetic.shapes import random_shape
from tests.clouds import sphere

MAPS = ("texture_maps", "depth_maps", "normal_maps")
# Where the camera stands, and its up direction.
CAMERAS = [
    ((0, 0, 1), (0, 1, 0)),
    ((-1, 0, 0), (0, 1, 0)),
    ((0, 0, -1), (0, 1, 0)),
    ((1, 0, 0), (0, 1, 0)),
    ((0, 1, 0), (0, 0, -1)),
    ((0, -1, 0), (0, 0, -1)),
]


@pytest.mark.parametrize("view", range(VIEWS))
def test_the_z_buffer_equals_painting_splats_from_back_to_front(view):
    rng = np.random.default_rng(view)
    points = np.stack([rng.permutation(61) for _ in range(3)], axis=1)  # no ties in depth
    towards, up = map(np.array, CAMERAS[view])
    rows, columns = points @ -up, points @ np.cross(up, towards)
    expected = np.full((125, 125), BACKGROUND)
    for i in np.argsort(points @ towards):
        top, left = 2 * (rows[i] - rows.min()), 2 * (columns[i] - columns.min())
        expected[top : top + 5, left : left + 5] = i

    xyz = np.ascontiguousarray(points.T, np.float32)
    visible = visible_points(xyz, run_boxes(xyz), Camera((60, 60, 60), 120, 5), view)

    np.testing.assert_array_equal(visible, expected)


def test_a_crop_holds_exactly_the_whole_views_pixels():
    prepared = prepare(random_shape(0), Preparation(MAPS, ViewSettings(300, 5, 64)))
    for view in range(VIEWS):
        whole, crop = prepared.maps(view), prepared.maps(view, Window(70, 101, 64, 64))
        for name in MAPS:
            np.testing.assert_array_equal(crop[name], whole[name][70:134, 101:165])


def test_maps_of_a_white_ball():
    points = sphere(60_000)
    ball = pcqa.PointCloud(points, np.ones_like(points))
    maps = prepare(ball, Preparation(MAPS, ViewSettings(200, 5, 64))).maps(0)
    depth, normals = maps["depth_maps"][..., 0], (maps["normal_maps"] - 128.0) / 127
    assert (depth > 0).mean() == pytest.approx(np.pi / 4, abs=0.02)  # white is not background
    assert depth[102, 102] == 255 > depth[102, 20] > 128
    np.testing.assert_allclose(normals[102, 102], [0, 0, 1], atol=0.05)
    np.testing.assert_allclose(normals[102, 22], [-0.8, 0, 0.6], atol=0.06)  # negatives survive


def test_thinning_opens_holes_and_the_pristine_shape_has_none():
    def holes(cloud):
        seen = prepare(cloud, Preparation(("depth_maps",), FULL_VIEWS)).visible(0) != BACKGROUND
        return (ndimage.binary_closing(seen, np.ones((9, 9))) & ~seen).sum() / seen.sum()

    shape = random_shape(0, 640)
    assert holes(shape) < 0.001
    assert holes(distort(shape, "downsampling", 6)) > 0.05


def test_render_writes_a_picture_and_never_overwrites_it(cli, tmp_path):
    pcqa.write(tmp_path / "shape.ply", random_shape(0, 40))
    arguments = "render", tmp_path / "shape.ply", "--output", tmp_path / "views.png", "--side", 60
    assert cli(*arguments, "--saliency")[0] == 0
    width, height = Image.open(tmp_path / "views.png").size
    assert 6 * 40 < width <= 6 * 77 and 4 * 50 < height <= 4 * 77
    status, _, error = cli(*arguments)
    assert status == 1 and "views.png: already exists" in error
