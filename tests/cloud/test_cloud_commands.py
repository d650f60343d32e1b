"""pcqa info, convert and view."""

import json
import subprocess
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest

from pcqa.attention.maps import write_saliency
from pcqa.cloud.io import read, write
from pcqa.cloud.point_cloud import PointCloud


@pytest.fixture
def cloud(tmp_path):
    write(tmp_path / "a.ply", PointCloud([[-1, 2, 3], [4, 0, 6.5]], [[255, 0, 10], [0, 0, 20]]))
    return tmp_path / "a.ply"


def test_info(cli, cloud):
    assert json.loads(cli("info", cloud, "--json")[1]) == {
        "points": 2,
        "has_color": True,
        "has_normals": False,
        "min": [-1, 0, 3],
        "max": [4, 2, 6.5],
        "mean_color": [127.5, 0, 15],
    }
    row = cli("info", cloud, "--csv")[1].splitlines()[1]
    assert row == "2,True,False,-1.0,0.0,3.0,4.0,2.0,6.5,127.5,0.0,15.0"
    assert "4 2 6.5" in cli("info", cloud)[1]


def test_info_gives_one_line_for_a_bad_file(cli, cloud):
    cloud.write_bytes(cloud.read_bytes()[:-1])
    for path in (cloud, cloud.parent, cloud.with_name("absent.ply")):
        status, output, errors = cli("info", path)
        assert (status, output, errors.count("\n")) == (1, "", 1)
        assert str(path) in errors


def test_info_imports_nothing_heavy(cloud):
    script = f"import sys, pcqa_cli.app as a; a.run(['info', {str(cloud)!r}]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in modules
    assert not {"numba", "pandas", "scipy", "trimesh", "laspy", "open3d", "torch"} & set(modules)


def test_convert_samples_a_mesh_and_overwrites_nothing(cli, tmp_path):
    mesh, output = tmp_path / "a.obj", tmp_path / "a.ply"
    mesh.write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    assert cli("convert", mesh, output, "--sample", 50)[0] == 0
    assert "already exists" in cli("convert", mesh, output)[2]
    np.testing.assert_array_equal(read(output).points, read(mesh, sample=50).points)
    assert "End the name in .ply" in cli("convert", mesh, tmp_path / "a.pcd")[2]


@pytest.fixture
def open3d(monkeypatch):
    """A stand-in, since a real window waits for a person."""
    module = MagicMock()
    module.utility.Vector3dVector = np.array
    monkeypatch.setitem(sys.modules, "open3d", module)
    monkeypatch.setenv("DISPLAY", "stand-in")
    return module


def test_view_centres_the_cloud_and_colours_it_by_saliency(cli, cloud, open3d):
    write_saliency(cloud.with_suffix(".npz"), [0, 3])
    assert cli("view", cloud, "--saliency", cloud.with_suffix(".npz"))[0] == 0
    geometry = open3d.geometry.PointCloud
    assert geometry.call_args.args[0].tolist() == [[-2.5, 1, -1.75], [2.5, -1, 1.75]]
    np.testing.assert_allclose(geometry().colors * 255, [[68, 1, 84], [253, 231, 36]])  # viridis


def test_view_says_what_is_missing(cli, cloud, open3d, monkeypatch):
    open3d.visualization.Visualizer().create_window.return_value = False
    assert "needs a display with OpenGL" in cli("view", cloud)[2]
    monkeypatch.setitem(sys.modules, "open3d", None)
    assert "needs Open3D" in cli("view", cloud)[2]
    if sys.platform == "linux":
        monkeypatch.delenv("DISPLAY")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        assert "DISPLAY is not set" in cli("view", cloud)[2]
