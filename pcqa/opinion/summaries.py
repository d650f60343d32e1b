"""What people add to a wide table of votes, and that must not count as votes."""

import re
from pathlib import Path

import pandas as pd

from pcqa.errors import InputError
from pcqa.tables import SUMMARIES

NOT_VOTES = re.compile(
    rf"{SUMMARIES}|n|votes|count|id|index|no\.?|nr\.?|#|column 1|unnamed: \d+"
    r"|bit ?rate|bpp|age|gender|comments?|remarks?|notes?",
    re.IGNORECASE,
)
EXTREMES = re.compile("(min|max)(imum)?", re.IGNORECASE)


def refuse_other_numbers(votes: pd.DataFrame, across: str, path: Path) -> None:
    """Refuse a wide table's column that numbers or averages the rows, whatever its heading."""
    columns = votes.groupby(across, sort=False).vote
    fractions = columns.agg(lambda column: (column % 1 != 0).mean())
    averages = (fractions > 0.5) & ((fractions == 0).mean() > 0.5)
    counters = columns.agg(lambda column: len(column) > 10 and (column.diff()[1:] == 1).all())
    for found, problem in ((averages, "fractions among whole votes"), (counters, "row numbers")):
        if found.any():
            raise InputError(
                f"{path}: the column {found.idxmax()} holds {problem}. Delete it; if these are "
                "votes, give a table with the columns subject, stimulus and vote."
            )


def without_extremes(votes: pd.DataFrame, axis: str, other: str) -> pd.DataFrame:
    """Min and Max are people's names too, so they go only where they hold what they say."""
    for label in filter(EXTREMES.fullmatch, votes[axis].unique()):
        own = (votes[axis] == label).to_numpy()
        expected = votes[~own].groupby(other).vote.agg(label[:3].lower())
        if (votes.vote[own] == votes[other][own].map(expected)).all():
            votes = votes[~own]
    return votes
