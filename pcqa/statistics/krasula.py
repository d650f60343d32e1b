"""Pairwise analysis of a metric (Krasula, Fliegel, Le Callet and Klíma, 2016).

The votes sort pairs of stimuli into different and similar ones. A good metric sets the different
pairs further apart than the similar ones (D/S AUC), and orders them as people did (B/W CC).
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from pcqa.errors import InputError
from pcqa.progress import track

CONFIDENCE = 0.95
MOST_PAIRS = 20_000_000  # about 2 GB

PairTest = Literal["tukey", "z"]


class Opinions(NamedTuple):
    """What a significance test needs of the votes. All are [S]."""

    mean: np.ndarray
    deviation: np.ndarray  # with n − 1
    votes: np.ndarray  # how many, at least 2


class Pairs(NamedTuple):
    first: np.ndarray  # [P], indices of stimuli
    second: np.ndarray
    verdict: np.ndarray  # +1 where the first is better, −1 where the second is, 0 where similar


@dataclass(frozen=True)
class PairAgreement:
    """An undefined figure is NaN."""

    ds_auc: float
    bw_cc: float
    pairs: int
    different: int


def summarise_votes(votes: np.ndarray, *, pad: bool = False) -> Opinions:
    """Summarise `votes` [S, subjects], which are NaN where a subject gave none.

    `pad` fills those gaps with the stimulus's median, as the ICIP 2023 challenge did.
    """
    if pad:
        votes = np.where(np.isnan(votes), np.nanmedian(votes, axis=1, keepdims=True), votes)
    counts = np.isfinite(votes).sum(axis=1)
    return Opinions(np.nanmean(votes, axis=1), np.nanstd(votes, axis=1, ddof=1), counts)


def judge_pairs(opinions: Opinions, groups: np.ndarray, test: PairTest = "tukey") -> Pairs:
    """Test every pair of stimuli that share one of `groups` [S], such as their content.

    "tukey" is the Tukey–Kramer test, with each group as one family of comparisons. "z" tests each
    pair on its own, and calls it different where Φ(|z|) exceeds 0.95.
    """
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    members = [rows for rows in members if len(rows) > 1]
    count = sum(len(rows) * (len(rows) - 1) // 2 for rows in members)
    if count == 0:
        raise InputError("No two stimuli share a content. Pair across contents instead.")
    if count > MOST_PAIRS:
        raise InputError(f"{count:,} pairs are too many. Pair within contents instead.")
    judged = [_judge_group(opinions, rows, test) for rows in track(members, "Testing pairs")]
    return Pairs(*map(np.concatenate, zip(*judged, strict=True)))


def pair_agreement(scores: np.ndarray, pairs: Pairs) -> PairAgreement:
    """Judge `scores` [S], where higher is better. Pairs with a missing score are left out."""
    first, second = scores[pairs.first], scores[pairs.second]
    # Two infinite PSNRs tie.
    gap = np.subtract(first, second, out=np.zeros(len(first)), where=first != second)
    scored = ~np.isnan(gap)
    gap, verdict = gap[scored], pairs.verdict[scored]
    is_different = verdict != 0
    different, similar = int(is_different.sum()), int((~is_different).sum())
    ds_auc = bw_cc = float("nan")
    if different and similar:  # the Mann–Whitney form of the ROC area; ties count half
        rank_sum = stats.rankdata(np.abs(gap))[is_different].sum()
        ds_auc = float((rank_sum - different * (different + 1) / 2) / (different * similar))
    if different:  # a tie is wrong
        bw_cc = float(np.mean(np.sign(gap[is_different]) == verdict[is_different]))
    return PairAgreement(ds_auc, bw_cc, len(gap), different)


def _judge_group(opinions: Opinions, rows: np.ndarray, test: PairTest) -> Pairs:
    first, second = (rows[side] for side in np.triu_indices(len(rows), 1))
    variance, votes = opinions.deviation**2, opinions.votes
    if test == "tukey":
        freedom = votes[rows] - 1
        pooled = np.average(variance[rows], weights=freedom)
        error = np.sqrt(pooled / 2 * (1 / votes[first] + 1 / votes[second]))
        critical = _critical_range(len(rows), int(freedom.sum()))
    else:
        error = np.sqrt(variance[first] / votes[first] + variance[second] / votes[second])
        critical = stats.norm.ppf(CONFIDENCE)
    gap = opinions.mean[first] - opinions.mean[second]
    return Pairs(first, second, (np.sign(gap) * (np.abs(gap) > critical * error)).astype(np.int8))


@cache
def _critical_range(stimuli: int, freedom: int) -> float:
    return float(stats.studentized_range.ppf(CONFIDENCE, stimuli, freedom))
