"""PointSSIM, PointPCA, GraphSIM, histY, PCM_RR, angular and 3D-NSS against the originals."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pcqa import compare, read
from pcqa.metrics import nss, pointpca
from pcqa.metrics.compare import cached

CONTENTS = "loot", "bag"  # voxels, and floating-point coordinates
WITH_NORMALS = [f"{c}_{d}" for c in CONTENTS for d in ("gpcc_low", "gpcc_high", "down")]
PAIRS = WITH_NORMALS + [f"{c}_{d}" for c in CONTENTS for d in ("geonoise", "colnoise", "dups")]
ESTIMATORS = {
    "VAR": "variance",
    "STD": "std",
    "Mean": "mean",
    "MeanAD": "mean_ad",
    "MedianAD": "median_ad",
    "COV": "cov",
    "QCD": "qcd",
}


class Oracle:
    def __init__(self, folder):
        self.folder = folder
        self.values = json.loads((folder / "expected.json").read_text())
        self.pairs = {pair["distorted"].removesuffix(".ply"): pair for pair in self.values["pairs"]}
        self.cloud = cache(lambda name: cached(folder / f"{name}.ply"))

    def run(self, name, metric, **options):
        clouds = self.cloud(name.split("_")[0] + "_ref"), self.cloud(name)
        result = compare(*clouds, [metric], features=True, options={metric: options})
        return result.scores[metric], result.details[metric]


@pytest.fixture(scope="module")
def oracle(shared):
    return Oracle(shared / "oracle")


def assert_both_directions(result, expected, tolerance):
    score, details = result
    ours = [score, details["from_reference"], details["from_distorted"]]
    assert_allclose(ours, [expected[d] for d in ("symmetric", "a_to_b", "b_to_a")], tolerance)


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("attribute", ["luminance", "geometry"])
def test_pointssim(oracle, name, attribute):
    expected = oracle.pairs[name]["pointssim"][attribute]
    for theirs, estimator in ESTIMATORS.items():
        result = oracle.run(name, "pointssim", attribute=attribute, estimator=estimator)
        assert_both_directions(result, {d: v[theirs] for d, v in expected.items()}, 1e-10)


@pytest.mark.parametrize("name", ["loot_gpcc_high", "bag_geonoise"])
@pytest.mark.parametrize(("attribute", "tolerance"), [("normal", 5e-3), ("curvature", 4e-2)])
def test_pointssim_on_fitted_surfaces(oracle, name, attribute, tolerance):
    # Many of these balls hold too few points to determine a quadric, so each solver picks its own.
    for theirs, expected in oracle.pairs[name]["pointssim"][attribute]["symmetric"].items():
        score, _ = oracle.run(name, "pointssim", attribute=attribute, estimator=ESTIMATORS[theirs])
        assert score == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("name", PAIRS)
def test_pointpca(oracle, name):
    score, details = oracle.run(name, "pointpca")
    expected = np.array(oracle.pairs[name]["pointpca"])
    tolerance = np.full(46, 1e-3)
    if name.startswith("loot"):
        # Voxel balls have equal or zero eigenvalues and diagonal normals, and there rounding noise
        # decides geometry features. LAPACK's two solvers differ from the original by as much.
        tolerance.reshape(2, -1)[:, :15] = 4e-2
        if name == "loot_gpcc_high":  # a lattice as coarse as the radius
            tolerance[["parallelity" in feature for feature in pointpca.FEATURES]] = 0.15
    assert (np.abs(details["features"] - expected) <= tolerance * expected).all()
    assert score == pytest.approx(expected.mean(), rel=5e-3 if name.startswith("loot") else 1e-4)


@pytest.mark.parametrize("name", PAIRS)
def test_graphsim_with_fixed_keypoints(oracle, name):
    keypoints = oracle.folder / f"{name.split('_')[0]}_keypoints.ply"
    score, _ = oracle.run(name, "graphsim", keypoints=keypoints)
    assert score == pytest.approx(oracle.pairs[name]["graphsim"], rel=1e-6)


@pytest.mark.parametrize("name", PAIRS)
def test_hist_y(oracle, name):
    score, details = oracle.run(name, "hist_y")
    assert details == pytest.approx(oracle.pairs[name]["hist"], rel=1e-12)
    assert score == details["y"]


@pytest.mark.parametrize("name", WITH_NORMALS)
@pytest.mark.parametrize(("theirs", "pooling"), [("Mean", "mean"), ("MS", "mean_square")])
def test_angular(oracle, name, theirs, pooling):
    expected = oracle.pairs[name]["angular_similarity"][theirs]
    assert_both_directions(oracle.run(name, "angular", pooling=pooling), expected, 1e-9)


@pytest.mark.parametrize("name", WITH_NORMALS)
def test_pcm_rr(oracle, name):
    score, details = oracle.run(name, "pcm_rr")
    expected = oracle.pairs[name]["pcm_rr"]
    assert score == pytest.approx(expected["score"], rel=1e-4)
    for side in ("reference_features", "distorted_features"):
        assert_allclose(details[side], expected[side], 1e-3)


@pytest.mark.parametrize("name", [*PAIRS, "loot_ref", "bag_ref"])
def test_nss(oracle, name):
    expected = oracle.values["files"][f"{name}.ply"]["nss3d"]
    assert list(nss.FEATURES) == oracle.values["programs"]["nss3d"]["names"]
    assert_allclose(nss.nss_features(oracle.cloud(name)), expected, 1e-3)


@pytest.mark.parametrize("name", ["bag_level_7", "flowerpot_level_7", "glasses_case_level_8"])
def test_nss_against_its_authors_wpc_table(shared, name):
    table = pd.read_csv(shared / "tables" / "3d-nss" / "wpc" / "features.csv", index_col=0)
    expected = table.loc[f"{name}.ply"].to_numpy()
    features = nss.nss_features(read(shared / "rated" / "wpc" / f"{name}.ply"))
    assert_allclose(features[:9], expected[:9], 1e-8)
    assert_allclose(features[9:], expected[9:], 3e-2)  # their search settled ties in another way
