import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from pcqa.errors import InputError
from pcqa.statistics.krasula import Opinions, Pairs, judge_pairs, pair_agreement, summarise_votes


@pytest.fixture
def votes():
    rng = np.random.default_rng(0)
    votes = np.rint(rng.normal(np.linspace(2, 4, 7)[:, None], 0.8, (7, 24)))
    return np.where(rng.random(votes.shape) < np.linspace(0, 0.5, 7)[:, None], np.nan, votes)


def test_tukey_verdicts_equal_scipys_with_unequal_counts(votes):
    pairs = judge_pairs(summarise_votes(votes), np.zeros(7))
    expected = stats.tukey_hsd(*(row[np.isfinite(row)] for row in votes))
    verdicts = np.sign(expected.statistic) * (expected.pvalue < 0.05)
    assert pairs.verdict.tolist() == verdicts[pairs.first, pairs.second].tolist()
    assert 0 < np.count_nonzero(pairs.verdict) < 21


def test_z_test_turns_at_1_645_errors_and_pairs_stay_in_their_group():
    # The error of each difference is 0.5.
    opinions = Opinions(np.array([3, 3.82, 3, 3.83, 1]), np.ones(5), np.full(5, 8))
    pairs = judge_pairs(opinions, np.array(list("aabbc")), "z")
    assert np.transpose(pairs).tolist() == [[0, 1, 0], [2, 3, -1]]


def test_unanimous_votes_differ_only_where_their_means_do():
    opinions = summarise_votes(np.array([[5.0, 5], [5, 5], [4, 4]]))
    assert judge_pairs(opinions, np.zeros(3), "z").verdict.tolist() == [0, 1, 1]


def test_auc_equals_scikit_learns_with_tied_scores():
    rng = np.random.default_rng(1)
    scores = rng.integers(0, 6, 30).astype(float)
    pairs = Pairs(*np.triu_indices(30, 1), rng.integers(-1, 2, 435))
    expected = roc_auc_score(pairs.verdict != 0, abs(scores[pairs.first] - scores[pairs.second]))
    assert pair_agreement(scores, pairs).ds_auc == pytest.approx(expected, abs=1e-12)


def test_ties_are_wrong_and_missing_scores_are_left_out():
    scores = np.array([np.inf, np.inf, 1, 2, np.nan])
    pairs = Pairs(*np.transpose([[0, 1, 1], [0, 2, 1], [2, 3, -1], [3, 2, -1], [3, 4, 1]]))
    result = pair_agreement(scores, pairs)
    assert (result.bw_cc, result.pairs) == (0.5, 4)
    assert np.isnan(result.ds_auc)  # no pair is similar


def test_contents_of_one_stimulus_give_no_pairs(votes):
    with pytest.raises(InputError, match="No two stimuli share a content"):
        judge_pairs(summarise_votes(votes), np.arange(7))
