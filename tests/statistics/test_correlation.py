import numpy as np
import pytest
from scipy.optimize import curve_fit

from pcqa.statistics.correlation import agreement
from pcqa.statistics.logistic import fit_logistic


def logistic(x, b1, b2, b3, b4, b5):
    return b1 * (0.5 - 1 / (1 + np.exp(b2 * (x - b3)))) + b4 * x + b5


@pytest.fixture
def rated():
    rng = np.random.default_rng(0)
    scores = rng.uniform(20, 60, 80)
    return scores, logistic(scores, 3, 0.3, 42, 0.01, 2.5) + rng.normal(0, 0.2, 80)


def test_rank_correlations_of_a_hand_worked_case():
    result = agreement([0.1, 0.2, 0.4, 0.3], [1, 2, 3, 4])
    assert (result.srcc, result.krcc) == pytest.approx((0.8, 4 / 6))


def test_plcc_and_rmse_equal_a_direct_fit_started_at_the_truth(rated):
    scores, mos = rated
    mapped = logistic(scores, *curve_fit(logistic, scores, mos, [3, 0.3, 42, 0.01, 2.5])[0])
    result = agreement(scores, mos)
    assert result.mapping == "logistic"
    assert result.plcc == pytest.approx(np.corrcoef(mapped, mos)[0, 1], abs=1e-8)
    assert result.rmse == pytest.approx(np.sqrt(np.mean((mapped - mos) ** 2)), abs=1e-7)


def test_the_fit_ignores_the_unit_and_direction_of_the_scores(rated):
    scores, mos = rated
    plain, flipped = agreement(scores, mos), agreement(-1e-9 * scores, mos)
    assert (flipped.plcc, flipped.srcc) == pytest.approx((plain.plcc, -plain.srcc), abs=1e-8)


def test_constant_scores_are_undefined_not_zero():
    result = agreement(np.full(10, 3.0), np.arange(10))
    assert np.isnan([result.srcc, result.krcc, result.plcc, result.rmse]).all()
    assert result.note == "every score is the same"


def test_a_logistic_that_cannot_be_fitted_is_reported():
    result = agreement([1, 2, 4, 8], [1, 2, 3, 4])
    assert (result.mapping, result.note) == ("linear", "4 stimuli are too few for the logistic")
    assert result.plcc == pytest.approx(np.corrcoef([1, 2, 4, 8], [1, 2, 3, 4])[0, 1])


def test_an_infinite_psnr_still_ranks():
    result = agreement([10, 20, 30, np.inf], [1, 2, 3, 4])
    assert result.srcc == pytest.approx(1) and np.isnan(result.plcc)


def test_the_mapping_never_turns_back():
    scores = np.linspace(-1, 1, 60)
    mapped = fit_logistic(scores, np.sin(5 * scores) + 0.3 * scores)(scores)
    assert min(np.diff(mapped).max(), -np.diff(mapped).min()) < 1e-9


def test_two_stimuli_have_an_order_but_no_fit():
    result = agreement([2, 1], [1, 5])
    assert result.krcc == -1
    assert np.isnan([result.plcc, result.rmse]).all()
