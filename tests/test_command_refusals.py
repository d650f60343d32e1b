"""Commands refuse a bad request in one message, before they write anything."""

import pytest

import pcqa
from tests.clouds import sphere


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pcqa.write("grey.ply", pcqa.PointCloud(sphere(200)))
    (tmp_path / "votes.csv").write_text("stimulus,ann,bob\na,1,2\nb,4,5\n")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("distort grey.ply --output out", "grey.ply: has no colour"),
        ("distort grey.ply --output out --seed -1", "seed must be 0 or more"),
        ("distort grey.ply --output out.pcd --distortion octree", "written as PLY"),
        ("render grey.ply --output views.jpg", "written as PNG"),
        ("synthesize grey.ply --output out", "grey.ply: has no colour"),
        ("synthesize --shapes 1 --output .", "is not empty"),
        ("export model.ckpt --output models", "written as ONNX"),
        ("report . --latex a.tex --html grey.ply/a.html", "is a file, not a folder"),
        ("mos votes.csv --scale 5 1", "does not rise"),
    ],
)
def test_a_refusal_leaves_no_file(cli, folder, command, cause):
    status, _, errors = cli(*command.split())
    assert status == 1
    assert cause in errors
    assert {path.name for path in folder.iterdir()} == {"grey.ply", "votes.csv"}


def test_a_colourless_cloud_takes_geometry_distortions(cli, folder):
    kinds = "octree", "downsampling", "geometry_noise", "draco"
    assert cli("distort", "grey.ply", "--output", "out", "--distortion", *kinds)[0] == 0
    assert len(list((folder / "out").iterdir())) == 6 * len(kinds)
