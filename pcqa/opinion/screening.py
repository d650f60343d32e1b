"""Screening of subjects after ITU-T P.913, by stimulus (r1) and by condition (r2)."""

import pandas as pd

R1_THRESHOLD, R2_THRESHOLD = 0.75, 0.8
FEWEST = 3  # subjects for a panel, and values for a correlation


def screen_subjects(votes: pd.DataFrame, conditions: pd.Series) -> pd.DataFrame:
    """`r1`, `r2` and `rejected` by subject. `conditions` gives each stimulus name's condition.

    Of the subjects below both thresholds, the one farthest below leaves, and the rest are judged
    again. A rejected subject keeps the correlations of the round in which they left.
    """
    subject, subjects = pd.factorize(votes.subject)
    panel = pd.DataFrame(
        {
            "subject": subject,
            "stimulus": pd.factorize(votes.name)[0],
            "condition": pd.factorize(votes.name.map(conditions))[0],
            "vote": votes.vote.to_numpy(),
        }
    )
    result = pd.DataFrame({"r1": float("nan"), "r2": float("nan")}, range(len(subjects)))
    while True:
        panel["mos"] = panel.groupby("stimulus").vote.transform("mean")
        r1 = _correlations(panel)
        # Both means cover the stimuli that the subject rated, so gaps do not count against anyone.
        by_condition = panel.groupby(["subject", "condition"], as_index=False).mean()
        r2 = _correlations(by_condition).fillna(r1)
        result.loc[r1.index, "r1"], result.loc[r1.index, "r2"] = r1, r2
        failing = (r1 < R1_THRESHOLD) & (r2 < R2_THRESHOLD)
        if len(r1) < FEWEST or not failing.any():
            return result.assign(rejected=~result.index.isin(r1.index)).set_axis(subjects)
        panel = panel[panel.subject != (r1 + r2)[failing].idxmin()]


def _correlations(panel: pd.DataFrame) -> pd.Series:
    """Pearson's r of `vote` and `mos` by subject: 0 for constant votes, NaN for no evidence."""
    groups = panel.groupby("subject")[["vote", "mos"]]
    centred = panel[["vote", "mos"]] - groups.transform("mean")
    spread = groups.std()
    covariance = (centred.vote * centred.mos).groupby(panel.subject).sum() / (groups.size() - 1)
    varies = spread > 1e-12 * panel.vote.abs().max()
    r = (covariance / (spread.vote * spread.mos)).where(varies.vote, 0.0)
    return r.where(varies.mos & (groups.size() >= FEWEST))
