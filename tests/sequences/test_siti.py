import json

import numpy as np
import pytest

from pcqa import InputError, PointCloud, write
from pcqa.sequences.siti import siti, spatial_information
from pcqa_cli.commands.siti import siti as command
from pcqa_cli.output import Output
from pcqa_cli.sequences import FrameOptions

SIDE = 16
CUBE = np.indices((SIDE,) * 3).reshape(3, -1).T
PIXEL_PER_VOXEL = {"size": SIDE - 1, "point_size": 1}


def write_frames(folder, *frames):
    for number, (points, levels) in enumerate(frames):
        colors = np.repeat(np.broadcast_to(levels, len(points))[:, None], 3, axis=1)
        write(folder / f"{number}.ply", PointCloud(points, colors))
    return folder


def test_si_of_an_edge():
    image = np.tile([0.0] * 6 + [10.0] * 6, (5, 1))
    assert spatial_information(image) == pytest.approx(np.std([40, 40] + [0] * 8))


def test_a_cube_whose_upper_half_lights_up(tmp_path):
    write_frames(tmp_path, (CUBE, 0), (CUBE, 100 * (CUBE[:, 1] >= 8)))
    timeline = siti(tmp_path, **PIXEL_PER_VOXEL)
    assert timeline.series("si") == pytest.approx([0, np.std([400, 400] + [0] * 12)])
    assert timeline.series("ti") == pytest.approx([np.nan, 50], nan_ok=True)


def test_all_frames_share_one_camera_so_that_motion_shows(tmp_path):
    half = CUBE[CUBE[:, 0] < 8]
    write_frames(tmp_path, (half, 55), (half + np.array([8, 0, 0]), 55))
    assert siti(tmp_path, **PIXEL_PER_VOXEL).frames[1]["ti"] == pytest.approx(200)


def test_gaps_between_points_are_not_taken_for_detail(tmp_path):
    write_frames(tmp_path, (CUBE, 0))
    assert siti(tmp_path, size=200).frames[0]["si"] == 0
    assert siti(tmp_path, size=200, point_size=3).frames[0]["si"] > 100


def test_the_top_is_not_among_the_views(tmp_path):
    inner = (CUBE[:, [0, 2]] % (SIDE - 1) > 0).all(axis=1)
    write_frames(tmp_path, (CUBE, 0), (CUBE, 100 * inner))
    assert siti(tmp_path, **PIXEL_PER_VOXEL).frames[1]["ti"] == 0
    assert siti(tmp_path, up="z", **PIXEL_PER_VOXEL).frames[1]["ti"] > 0


def test_the_command_reports_the_maxima(tmp_path, capsys):
    write_frames(
        tmp_path, (CUBE, 0), (CUBE, 100 * (CUBE[:, 1] >= 8)), (CUBE, 100 * (CUBE[:, 1] > 8))
    )
    options = FrameOptions(plot=tmp_path / "siti.svg")
    command([tmp_path], frame_options=options, output_format=Output(json=True), **PIXEL_PER_VOXEL)
    (document,) = json.loads(capsys.readouterr().out)
    assert document["ti"] == pytest.approx(50)
    assert [frame["scores"]["ti"] is None for frame in document["frames"]] == [True, False, False]
    assert options.plot.is_file()


def test_a_colourless_frame_is_refused(tmp_path):
    write(tmp_path / "1.ply", PointCloud(CUBE))
    with pytest.raises(InputError, match=r"1\.ply: has no colour"):
        siti(tmp_path)
