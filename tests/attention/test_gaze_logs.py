import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pcqa
from pcqa.attention.fixations import find_fixations
from pcqa.attention.logs import DIRECTION, ORIGIN, read_logs
from pcqa.attention.profiles import read_profile
from pcqa.attention.settings import FixationSettings
from pcqa.attention.study import map_study
from pcqa.attention.viewing import Fate, Viewing
from tests.attention import simulated_study as sim


def looking(degrees, time=None):
    angle = np.radians(degrees)
    direction = np.column_stack([np.sin(angle), 0 * angle, np.cos(angle)])
    time = 10.0 * np.arange(len(angle)) if time is None else np.array(time, float)
    everywhere = np.ones(len(angle), bool)
    return Viewing(
        Path("log"), "v", "s", time, 0 * direction, direction, everywhere, 0 * everywhere
    )


def sizes(viewing):
    return find_fixations(viewing, FixationSettings(onset=0)).table.samples.tolist()


def test_dispersion_is_the_largest_angle_in_a_window():
    assert sizes(looking([0] * 6 + [1.4] * 6 + [-1.4] * 6)) == [18]
    assert sizes(looking([0] * 6 + [1.6] * 6 + [-1.6] * 12)) == [12, 12]


def test_a_fixation_outlasts_100_ms_and_spans_no_gap():
    assert sizes(looking([0] * 11 + [9] * 12)) == [12]
    assert sizes(looking([0] * 4, time=[0, 10, 500, 510])) == []


def test_a_fixation_casts_one_ray_at_each_frame_in_the_clouds_own_axes():
    frames = np.repeat([3, 4], 10)
    viewing = replace(looking([90] * 20), frame=frames, yaw=90.0, position=np.array([2, 0, 0]))
    rays = find_fixations(viewing, FixationSettings(onset=0)).rays
    assert rays.frame.tolist() == [3, 4] and rays.samples.tolist() == [10, 10]
    np.testing.assert_allclose(rays[ORIGIN + DIRECTION], [[0, 0, -2, 0, 0, 1]] * 2, atol=1e-12)


def test_error_is_barycentric_between_the_markers_that_did_not_fail(tmp_path):
    accuracies = np.random.default_rng(0).uniform(0.5, 3, 9)
    sim.write_profile(tmp_path / "a_metrics.csv", accuracies)
    profile, eye = read_profile(tmp_path / "a_metrics.csv"), np.array([[0.03, 0, -0.02]])
    for ring in range(8):
        corners, shares = [0, 1 + ring, 1 + (ring + 1) % 8], np.array([0.2, 0.5, 0.3])
        error, outside = profile.error_at(eye, shares @ sim.MARKERS[corners] - eye)
        assert error == pytest.approx(shares @ accuracies[corners]) and not outside
    error, outside = profile.error_at(eye, np.array([[0, 0.1, 1]]))
    assert error == pytest.approx(accuracies[3]) and outside

    sim.write_profile(tmp_path / "b_metrics.csv", [None] + [2.0] * 8)
    assert read_profile(tmp_path / "b_metrics.csv").error_at(eye, sim.MARKERS[:1])[0] == (
        pytest.approx(2)
    )


def test_a_raw_profile_averages_the_usable_samples(tmp_path):
    samples = [("Valid", "Included", 1), ("Valid", "Included", 2), ("Valid", "Included", 8)]
    samples += [("Invalid", "Included", 0), ("Valid", "Excluded", 5)]
    heading = "Bit_Mask, SampleInclusion, OffsetAngle"
    lines = [heading + "".join(f", LocalMarkerPosition.{axis}" for axis in "XYZ")]
    lines += [", ".join(map(str, [*row, *marker])) for marker in sim.MARKERS for row in samples]
    (tmp_path / "a_raw.csv").write_text("\n".join(lines))
    assert read_profile(tmp_path / "a_raw.csv").accuracy.tolist() == [1.5] * 9


@pytest.mark.parametrize(
    ("accuracies", "settings", "fate"),
    [
        ([None] * 9, {}, Fate.NO_MARKERS),
        ([1, 1, 1, 1] + [None] * 5, {"drop_outside_markers": True}, Fate.OUTSIDE_MARKERS),
        ([8] * 9, {}, Fate.LARGE_ERROR),
    ],
)
def test_poor_profiles_drop_samples(tmp_path, accuracies, settings, fate):
    sim.write_profile(sim.write_qava_log(tmp_path, sim.viewing(1)), accuracies)
    *_, viewing = read_logs(tmp_path)
    assert find_fixations(viewing, FixationSettings(**settings)).dropped[fate] == 149


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(time_ms=t.time_ms / 1000), "Give times in milliseconds"),
        (lambda t: pd.concat([t, t]), "row 202: time runs backwards"),
        (lambda t: t.assign(valid="maybe"), "row 2: valid is 'maybe'"),
        (lambda t: t.drop(columns="origin_y"), "no column named origin_y"),
    ],
)
def test_bad_tables_are_refused(cli, tmp_path, change, message):
    change(sim.viewing(1)).to_csv(tmp_path / "gaze.csv", index=False)
    status, _, err = cli("gaze", "fixations", tmp_path)
    assert status == 1 and "gaze.csv" in err and message in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is no gaze log"),
        ('[\n{},\n{"pcname": "a', "line 3: the record is damaged"),
        ('{"pcName": "a"}', "missing or unusable field ('userId')"),
    ],
)
def test_bad_json_is_refused(cli, tmp_path, text, message):
    (tmp_path / "log.json").write_text(text)
    status, _, err = cli("gaze", "fixations", tmp_path)
    assert status == 1 and "log.json" in err and message in err


def test_the_pilots_fixations_land_on_loot(cli, shared, tmp_path):
    folder = shared / "attention" / "qava_dpc"
    loot = folder / "loot_vox10_1000_good.ply"
    found = pd.DataFrame(json.loads(cli("gaze", "fixations", folder, "--json")[1])["fixations"])
    assert (len(found), found.samples[:12].sum(), found.samples[12]) == (13, 1495, 394)
    points = pcqa.read(loot).points
    for origin, direction in zip(found[ORIGIN].values, found[DIRECTION].values, strict=True):
        cosines = (points - origin) @ direction / np.linalg.norm(points - origin, axis=1)
        assert np.degrees(np.arccos(cosines.max())) < 1
    assert map_study(folder, loot, tmp_path)[Fate.MISSED].sum() == 0


def test_compeq_mr_logs(shared):
    viewings = list(read_logs(shared / "attention" / "compeq_mr" / "gaze"))
    assert [v.viewer for v in viewings] == [str(user) for user in range(51, 71) if user != 66]
    assert all(v.frame.tolist() == [*range(250)] * 2 for v in viewings)
    # Its clouds are not public. Relative to the cloud, gaze must pass where a person would stand.
    rays = pd.concat(find_fixations(viewing).rays for viewing in viewings)
    origin, direction = rays[ORIGIN].to_numpy(), rays[DIRECTION].to_numpy()
    flat_origin, flat_direction = origin[:, ::2], direction[:, ::2]
    reach = -(flat_origin * flat_direction).sum(axis=1) / (flat_direction**2).sum(axis=1)
    x, y, z = (origin + reach[:, None] * direction).T
    assert np.mean((np.hypot(x, z) < 0.5) & (y > 0) & (y < 2)) > 0.9


def test_a_stimulus_that_returns_is_a_new_viewing(tmp_path):
    table = sim.viewing(1).assign(stimulus=np.repeat(["a", "b", "a", "", "a"], 40))
    table.to_csv(tmp_path / "gaze.csv", index=False)
    found = [(viewing.stimulus, len(viewing.time)) for viewing in read_logs(tmp_path)]
    assert found == [("a", 40), ("b", 40), ("a", 80), ("", 40)]
