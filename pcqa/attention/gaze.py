"""All the viewings of a study, reduced to tables of fixations and rays."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcqa.attention.fixations import find_fixations
from pcqa.attention.settings import FixationSettings
from pcqa.attention.viewing import Viewing
from pcqa.errors import InputError
from pcqa.tables import name_key


@dataclass(frozen=True)
class Gaze:
    """Each table has the columns `viewing` (counted from 0), `viewer` and `stimulus`.

    Attributes:
        viewings: also `log`, `counts` (false for dummies and pauses), `measured_error`, `samples`,
            and the samples dropped for each `Fate`.
        fixations: also `fixation` and the columns of `Fixations.table`.
        rays: also those of `Fixations.rays`; no two viewings share a `showing`.
    """

    viewings: pd.DataFrame
    fixations: pd.DataFrame
    rays: pd.DataFrame

    @property
    def stimuli(self) -> list[str]:
        return sorted(set(self.viewings.stimulus[self.viewings.counts]))


def collect_gaze(
    viewings: Iterable[Viewing],
    settings: FixationSettings | None = None,
    stimuli: Collection[str] = (),
) -> Gaze:
    """Find the fixations of the viewings of `stimuli`, or of all. Samples are not kept."""
    wanted = set(map(name_key, stimuli))
    spellings: dict[str, str] = {}
    rows: list[dict[str, object]] = []
    fixations, rays, showings = [], [], 0
    for viewing in viewings:
        key = name_key(viewing.stimulus)
        if wanted and key not in wanted:
            continue
        found = find_fixations(viewing, settings)
        stimulus = spellings.setdefault(key, viewing.stimulus)
        who = {"viewing": len(rows), "viewer": viewing.viewer, "stimulus": stimulus}
        facts = {
            "log": str(viewing.log),
            "counts": not viewing.dummy and bool(np.any(viewing.shown)),
            "measured_error": bool(np.isfinite(viewing.error).any()),
            "samples": len(viewing.time),
        }
        rows.append(who | facts | {fate.value: count for fate, count in found.dropped.items()})
        fixations.append(found.table.reset_index().assign(**who))
        rays.append(found.rays.assign(showing=found.rays.showing + showings, **who))
        showings += len(viewing.time) + 1
    if absent := [name for name in stimuli if name_key(name) not in spellings]:
        raise InputError(f"No log holds a viewing of {', '.join(absent)}. Check --stimuli.")
    if not any(row["counts"] for row in rows):
        raise InputError("The logs hold only dummies and pauses. Give logs of real stimuli.")
    table = pd.concat(fixations, ignore_index=True)
    table = table[[*who, *table.columns.drop(list(who))]]
    return Gaze(pd.DataFrame(rows), table, pd.concat(rays, ignore_index=True))


def count_fates(viewings: pd.DataFrame) -> dict[str, int]:
    """The samples of each fate, over all rows of a table of viewings."""
    fates = viewings.columns[viewings.columns.get_loc("samples") + 1 :]
    return {fate: int(viewings[fate].sum()) for fate in fates}
