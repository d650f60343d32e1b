"""Tables with a row per stimulus: scores, features or MOS, alone or joined by name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

import numpy as np
import pandas as pd

from pcqa.errors import InputError
from pcqa.tables import (
    NO_VALUE,
    SUMMARIES,
    Columns,
    heading_key,
    name_key,
    numbers,
    read_table,
    refuse_cells,
    require_filled,
    require_unique,
    stimulus_name,
)

Key = Callable[[str], str]  # equal for the spellings of one name

HEADINGS = {
    "name": (
        *("stimulus", "distorted", "cloud", "point cloud", "file", "filename", "path"),
        *("ppc", "ppc name", "signal", "ply name", "ply"),
    ),
    "content": ("src", "source", "sequence", "reference", "ref", "original", "pc name"),
    "distortion": ("distortion type", "dt", "codec"),
    "mos": ("dmos",),
    "std": ("sd", "stdev", "deviation", "mos std"),
    "votes": ("n", "count", "subjects"),
}
# Numeric columns that describe a stimulus or its rating, and do not score it.
SETTINGS = re.compile(r"fold|level|qp|frame", re.IGNORECASE)
NOT_SCORES = re.compile(
    rf"{SETTINGS.pattern}|d?mos|(mos.)?ci(95)?|id|index|no\.?|#|peak|column \d+|unnamed: \d+",
    re.IGNORECASE,
)
STRAY_MOS = 100  # times the median: a lost decimal point


@dataclass(frozen=True)
class StimulusTable:
    path: Path
    cells: pd.DataFrame  # as from `read_table`

    @classmethod
    def read(cls, path: Path, *required: str, headings: Columns = HEADINGS) -> Self:
        """`required` are keys of `headings`, or any other headings. Summary rows are dropped."""
        needed = {column: headings.get(column, ()) for column in required}
        cells = read_table(path, needed, headings)
        titles = cells.get("name", cells.iloc[:, 0])
        at_foot = titles.str.fullmatch(SUMMARIES, case=False)[::-1].cummin()[::-1]
        return cls(path, cells if at_foot.all() else cells[~at_foot])

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.path, self.cells.iloc[rows])

    def text(self, column: str) -> np.ndarray:
        column = self.heading(column)
        require_filled(self.cells, column, self.path)
        return self.cells[column].to_numpy(str)

    def labels(self, column: str) -> np.ndarray:
        """Text that names groups, each in its first spelling: `Loot` and `loot.` are one."""
        cells = pd.Series(self.text(column))
        keys = cells.str.normalize("NFKC").str.casefold().str.rstrip(".")
        return cells.groupby(keys).transform("first").to_numpy(str)

    def numbers(self, column: str, *, finite: bool = False) -> np.ndarray:
        """Unless they must be `finite`, empty cells are NaN."""
        column = self.heading(column)
        values = numbers(self.cells, column, self.path, allow_empty=not finite)
        if finite:
            self.refuse(column, np.isinf(values.to_numpy()), "not a finite number")
        return values.to_numpy()

    def refuse(self, column: str, bad: np.ndarray, problem: str) -> None:
        refuse_cells(self.cells, column, pd.Series(bad, self.cells.index), self.path, problem)

    def names(self) -> list[str]:
        """Without folders, a cloud's suffix, or the apostrophe that follows it in WPC's labels."""
        return [stimulus_name(cell.removesuffix("'")) for cell in self.text("name")]

    def require_distinct(self) -> None:
        """Refuse two rows of one name that no folder or other description tells apart."""
        if "name" not in self:
            return
        others = [column for column in self.text_columns() if column != "name"]
        others += [column for column in self.cells if SETTINGS.fullmatch(column)]
        written = self.cells["name"][self.cells["name"] != ""]
        folders = written.map(lambda cell: str(PureWindowsPath(cell).parent).casefold())
        keys = [written.map(name_key), folders, *(self.cells[column] for column in others)]
        groups = written.groupby(keys)
        require_unique(groups.transform("first")[groups.transform("size") > 1], self.path)

    def text_columns(self) -> list[str]:
        return [column for column, cells in self.cells.items() if not _numeric(cells)]

    def mos(self) -> np.ndarray:
        mos = self.numbers("mos", finite=True)
        if typical := np.median(np.abs(mos)):
            problem = f"far from the usual {typical:.3g}. Correct it, or give sound labels as --mos"
            self.refuse("mos", np.abs(mos) > STRAY_MOS * typical, problem)
        return mos

    def numeric_columns(self) -> list[str]:
        """Those that hold mostly numbers and may be scores."""
        return [
            column
            for column, cells in self.cells.items()
            if column not in HEADINGS and not NOT_SCORES.fullmatch(column) and _numeric(cells)
        ]

    def score_columns(self, chosen: Sequence[str] = ()) -> list[str]:
        """The `chosen` ones, or else the numeric ones."""
        found = [self.heading(column) for column in chosen] or self.numeric_columns()
        if not found:
            raise InputError(f"{self.path}: has no column of scores. Add one, with a heading.")
        return list(dict.fromkeys(found))

    def heading(self, column: str) -> str:
        """The table's own name for a column, given in any spelling or by another heading."""
        wanted = heading_key(column)
        known = (ours for ours, others in HEADINGS.items() if wanted in map(heading_key, others))
        spelt = (own for own in self.cells if heading_key(own) == wanted)
        for own in (column, *spelt, *known):
            if own in self:
                return own
        raise InputError(
            f"{self.path}: has no column named {column}. It has {', '.join(self.cells)[:200]}."
        )

    def find(self, names: Sequence[str], key: Key = name_key) -> np.ndarray:
        """The position of each of `names` in the table, or −1."""
        return self.keys(key).get_indexer([key(name) for name in names])

    def keys(self, key: Key = name_key) -> pd.Index:
        """The key of each row's name. Two rows may not share one."""
        names = pd.Series(self.names(), self.cells.index)
        keys = names.map(key)
        require_unique(names.groupby(keys).transform("first"), self.path)
        return pd.Index(keys)


def join(
    first: StimulusTable, second: StimulusTable, key: Key = name_key
) -> tuple[StimulusTable, StimulusTable]:
    """The rows of the stimuli that both tables name, in the order of the first."""
    rows = second.keys(key).get_indexer(first.keys(key))
    if (rows < 0).all():
        raise InputError(
            f"{first.path} and {second.path} name no stimulus in common: one has "
            f"{first.names()[0]}, the other {second.names()[0]}. Make the names agree."
        )
    return first.take(rows >= 0), second.take(rows[rows >= 0])


def _numeric(cells: pd.Series) -> bool:
    filled = cells[~cells.str.lower().isin(NO_VALUE)]
    return filled.str.fullmatch(r"(?i)[-+−]?([\d.,]+(e[-+]?\d+)?|inf(inity)?)").mean() >= 0.5
