import json
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from scipy.stats import spearmanr

import pcqa
from pcqa.synthetic.distortions import distort
from pcqa.synthetic.shapes import random_shape

SHAPE = random_shape(100, 384)  # the starter model has not seen it


def test_the_starter_score_ignores_order_offset_and_unit():
    cloud = distort(SHAPE, "color_noise", 3)
    expected = pcqa.score(cloud).score
    shuffled = cloud.select(np.random.default_rng(0).permutation(len(cloud)))
    assert pcqa.score(shuffled).score == expected
    for points in (cloud.points + 5000, cloud.points * 1000, cloud.points / 1000):
        stored = cloud.replace(points=points.astype(np.float32))
        assert pcqa.score(stored).score == pytest.approx(expected, abs=0.02 * 4)


@pytest.mark.parametrize("noise", ["color_noise", "geometry_noise"])
def test_the_starter_score_falls_steadily_with_noise(noise):
    scores = [pcqa.score(distort(SHAPE, noise, level)).score for level in range(1, 7)]
    assert all(better > worse for better, worse in pairwise(scores)), scores


@pytest.fixture(scope="module")
def ladder_scores(shared):
    ladder = sorted((shared / "clouds" / "codec-ladder-phil").iterdir())
    return {path: result.score for path, result in zip(ladder, pcqa.score(ladder), strict=True)}


def test_the_starter_model_orders_the_rates_of_each_real_codec(ladder_scores):
    scores = {path.stem.removeprefix("phil_"): score for path, score in ladder_scores.items()}
    for series in ("G_01 G_02 G_03", "G_04 G_06", "V_21 V_25 V_29", "N_34 N_36"):
        assert sorted(series.split(), key=scores.get) == series.split()


def test_the_starter_model_agrees_with_the_full_reference_one_across_codecs(shared, ladder_scores):
    ladder, starter = list(ladder_scores), list(ladder_scores.values())
    compared = pcqa.compare(shared / "clouds" / "people" / "phil.zip", ladder, ["pointpca_plus"])
    assert spearmanr(starter, [each.scores["pointpca_plus"] for each in compared])[0] >= 0.8


def test_arrays_files_and_folders_give_the_same_score(tmp_path):
    pcqa.write(tmp_path / "a.ply", SHAPE)
    array = np.hstack([SHAPE.points, SHAPE.colors])
    scores = pcqa.score(array), pcqa.score(tmp_path / "a.ply"), *pcqa.score(tmp_path)
    assert len({result.score for result in scores}) == 1
    with pytest.raises(pcqa.InputError, match="whole numbers on 0–255"):
        pcqa.score(array / 255)


def test_a_bad_file_is_reported_and_the_rest_are_scored(cli, tmp_path):
    pcqa.write(tmp_path / "good.ply", SHAPE)
    pcqa.write(tmp_path / "grey.ply", SHAPE.replace(colors=None))
    (tmp_path / "cut.ply").write_bytes((tmp_path / "good.ply").read_bytes()[:5000])

    status, output, errors = cli(
        "score", tmp_path, "--json", "--passes", 1, "--pictures", tmp_path / "views"
    )

    (row,) = json.loads(output)
    assert (row["cloud"], row["scale"], row["labels"]) == (
        str(tmp_path / "good.ply"),
        [1, 5],
        "model-labelled",
    )
    assert status == 1 and "cut.ply" in errors and "grey.ply: has no colour" in errors
    assert Image.open(tmp_path / "views" / "good_views.png").width > 2000


def test_a_sequence_is_scored_frame_by_frame(cli, tmp_path):
    for frame, level in ((7, 1), (8, 6)):
        pcqa.write(tmp_path / f"frame_{frame}.ply", distort(SHAPE, "color_noise", level))
    (result,) = json.loads(cli("score", tmp_path, "--sequence", "--json")[1])
    alone = [each.score for each in pcqa.score(tmp_path)]
    assert [(f["frame"], f["scores"]["score"]) for f in result["frames"]] == [
        (7, alone[0]),
        (8, alone[1]),
    ]
    assert result["scores"]["score"] == pytest.approx(np.mean(alone))


def test_a_checkpoint_and_its_export_score_alike(cli, trained_run, tiny_dataset, tmp_path):
    checkpoint, exported = trained_run / "model.ckpt", tmp_path / "model.onnx"
    assert cli("export", checkpoint, "--output", exported)[0] == 0
    first, second = (
        json.loads(cli("score", tiny_dataset / "ant.ply", "--model", model, "--json")[1])[0]
        for model in (checkpoint, exported)
    )
    assert first["score"] == pytest.approx(second["score"], abs=1e-4)
    assert first["distortion"] == second["distortion"] in ("color_noise", "geometry_noise")
    assert "already exists" in cli("export", checkpoint, "--output", exported)[2]


def test_a_file_that_is_no_model_is_named(cli, tmp_path):
    (tmp_path / "model.onnx").write_text("not a model")
    status, _, error = cli("score", "a.ply", "--model", tmp_path / "model.onnx")
    assert status == 1 and "model.onnx: is not an ONNX model" in error
