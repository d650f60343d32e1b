"""Fixation count, volume of interest (VoI), its spread, and ANOVA between conditions (§4.3.1)."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from pcqa.errors import InputError
from pcqa.jit import kernel_with
from pcqa.tables import from_csv_text

VIEWERS_FILE, ATTENTION_FILE = "viewers.csv", "attention.csv"
MEASURES = ("fixations", "voi", "spread")
PAIRS = 1 << 22  # distances that a spread averages at most

Unit = Literal["viewer", "frame"]


def spread(points: np.ndarray) -> float:
    """The mean distance between two of `points` [N, 3]; NaN for fewer than two.

    Exact up to 2,048 points. Beyond, a fixed sample of pairs uses every point equally often.
    """
    count = len(points)
    if count < 2:
        return math.nan
    shuffled = points.take(np.random.default_rng(0).permutation(count), axis=0).T
    lags = min(count - 1, max(PAIRS // count, 1))
    xyz = np.ascontiguousarray(np.hstack([shuffled, shuffled[:, :lags]]), dtype=float)
    return _sum_over_lags(xyz[0], xyz[1], xyz[2], count, lags) / (count * lags)


@kernel_with(fastmath={"reassoc"})
def _sum_over_lags(x: np.ndarray, y: np.ndarray, z: np.ndarray, count: int, lags: int) -> float:
    total = 0.0
    for lag in range(1, lags + 1):
        u, v, w = x[lag:], y[lag:], z[lag:]
        for i in range(count):
            total += math.sqrt((x[i] - u[i]) ** 2 + (y[i] - v[i]) ** 2 + (z[i] - w[i]) ** 2)
    return total


def read_measures(folder: Path | str, per: Unit = "viewer") -> pd.DataFrame:
    """The measures in `map_study`'s output, or in one stimulus's folder of it.

    A row is a `stimulus` and a `viewer`, averaged over the frames that they hit; or a `stimulus`
    and a `frame`, averaged over the viewers who hit it. Fixations are counted by viewer only.
    """
    folder = Path(folder)
    found = sorted(folder.glob(VIEWERS_FILE)) or sorted(folder.glob(f"*/{VIEWERS_FILE}"))
    if not found:
        raise InputError(f"{folder}: holds no {VIEWERS_FILE}. Give an output of `pcqa gaze maps`.")
    tables = []
    for path in found:
        table = _read(path.with_name(ATTENTION_FILE), per, ["voi", "spread"])
        if per == "viewer":
            table = _read(path, per, ["fixations"]).join(table).fillna({"voi": 0})
        tables.append(table)
    names = [path.resolve().parent.name for path in found]
    return pd.concat(tables, keys=names, names=["stimulus", per]).reset_index()


def _read(path: Path, unit: str, columns: list[str]) -> pd.DataFrame:
    types = {unit: str} | dict.fromkeys(columns, float)
    try:
        table = pd.read_csv(
            path, usecols=list(types), dtype=types, keep_default_na=False, na_values=[""]
        )
    except ValueError as error:
        raise InputError(f"{path}: is not as `pcqa gaze maps` wrote it ({error}).") from error
    table[unit] = table[unit].map(from_csv_text, na_action="ignore")
    return table.groupby(unit, sort=False)[columns].mean()


def read_conditions(folders: Sequence[Path | str], per: Unit = "viewer") -> pd.DataFrame:
    """`read_measures` with a `condition` for each folder, on the stimuli that all of them hold.

    Folders of one stimulus each are compared whatever their names.
    """
    if len({Path(folder).resolve() for folder in folders}) < max(len(folders), 2):
        raise InputError("Give two or more different folders, one for each condition.")
    tables = [read_measures(folder, per).assign(condition=str(folder)) for folder in folders]
    names = [set(table.stimulus) for table in tables]
    table = pd.concat(tables, ignore_index=True)
    if all(len(own) == 1 for own in names):
        return table.assign(stimulus=" / ".join(table.stimulus.unique()))
    if not (shared := set.intersection(*names)):
        raise InputError(
            f"{folders[0]}: shares no stimulus with all the other folders. To compare stimuli of "
            "different names, give their own folders."
        )
    return table[table.stimulus.isin(shared)]


def anova(conditions: pd.DataFrame) -> pd.DataFrame:
    """One-way ANOVA between the conditions of `read_conditions`, by stimulus and measure."""
    rows = []
    for stimulus, table in conditions.groupby("stimulus"):
        for measure in filter(table.__contains__, MEASURES):
            groups = {
                f"mean of {condition}": values.dropna()
                for condition, values in table.groupby("condition", sort=False)[measure]
            }
            sizes = [len(values) for values in groups.values()]
            within = sum(sizes) - len(sizes)
            testable = min(sizes) > 0 and within > 0 and table[measure].nunique() > 1
            f, p = stats.f_oneway(*groups.values()) if testable else (math.nan, math.nan)
            test = {"f": f, "df_between": len(sizes) - 1, "df_within": within, "p": p}
            means = {name: values.mean() for name, values in groups.items()}
            rows.append({"stimulus": stimulus, "measure": measure} | means | test)
    return pd.DataFrame(rows)
