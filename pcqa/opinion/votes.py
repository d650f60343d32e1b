"""Votes from long tables, wide tables and QAVA-DPC's rating files."""

import math
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Literal

import pandas as pd

from pcqa.errors import InputError
from pcqa.opinion.summaries import NOT_VOTES, refuse_other_numbers, without_extremes
from pcqa.tables import (
    SUMMARIES,
    TABLE_SUFFIXES,
    name_key,
    numbers,
    read_table,
    refuse_cells,
    stimulus_name,
)

Repeats = Literal["refuse", "mean", "last"]

HEADINGS = {
    "name": (
        *("stimulus", "stimuli", "stimulus_id", "file", "filename", "cloud", "point cloud"),
        *("pc_id", "ppc", "pvs", "object", "objects", "sequence", "video"),
    ),
    "subject": (
        *("subject_id", "participant", "participant_id", "observer", "user", "user_id"),
        *("viewer", "rater"),
    ),
    "vote": ("score", "rating", "rate", "opinion", "opinion_score", "grade"),
    "content": ("source", "src"),
    "condition": ("hrc",),
    "distortion": ("codec",),
    "level": (),
    "reference": (),
    "id": (),
    "mos": (),
}
DESCRIPTIONS = ("content", "condition", "distortion", "level", "reference")

RATING_LINE = re.compile(r"pc_id:\s*(\S+)\s+pc_Index:?\s*(\d+)\s+MOS:\s*(\S*)", re.IGNORECASE)
RATING_FILE = re.compile(r"(\d+)_[A-Z]")  # subject and round
DUMMIES = 2  # each QAVA-DPC playlist opens with this many stimuli that do not count


def read_votes(
    paths: Path | str | Iterable[Path | str], repeats: Repeats = "refuse"
) -> pd.DataFrame:
    """One row per vote: `subject`, `name`, `vote`, `place` (file and row) and `DESCRIPTIONS`.

    A folder stands for the QAVA-DPC rating files under it, or else for the tables in it.
    `repeats` says what to do where a subject rated a stimulus more than once.
    """
    given = [Path(paths)] if isinstance(paths, Path | str) else list(map(Path, paths))
    votes = pd.concat([_read_file(file) for path in given for file in _vote_files(path)])
    votes = votes.reindex(columns=["subject", "name", "vote", "place", *DESCRIPTIONS])
    votes = votes.reset_index(drop=True).astype(dict.fromkeys(DESCRIPTIONS, str)).fillna("")
    votes["name"] = _stimulus_names(votes)
    votes["subject"] = votes.subject.groupby(votes.subject.str.casefold()).transform("first")
    return _settle_repeats(votes, repeats)


def _vote_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    ratings = [file for file in path.rglob("*.txt") if RATING_FILE.fullmatch(file.stem)]
    tables = [file for file in path.glob("[!.~]*") if file.suffix.lower() in TABLE_SUFFIXES]
    if not ratings and not tables:
        raise InputError(f"{path}: holds no tables and no rating files named like 001_A.txt.")
    return sorted(ratings or tables)


def _read_file(path: Path) -> pd.DataFrame:
    text = path.read_text("utf-8-sig", "replace") if path.suffix.lower() == ".txt" else ""
    votes = _from_ratings(path, text) if RATING_LINE.search(text) else _from_table(path)
    if votes.empty:
        raise InputError(f"{path}: holds no votes.")
    votes["place"] = [f"{path}, row {row}" for row in votes.index]
    for column in ("subject", "name"):
        if (blank := votes[column] == "").any():
            raise InputError(f"{votes.place[blank].iloc[0]}: a vote has no {column}. Fill it in.")
    return votes


def _from_ratings(path: Path, text: str) -> pd.DataFrame:
    rows = {}
    for row, line in enumerate(map(str.strip, text.splitlines()), 1):
        found = RATING_LINE.fullmatch(line)
        if line and not found:
            raise InputError(
                f"{path}, row {row}: {line[:60]!r} is not a rating. Write it like "
                "'pc_id: H1_C2_R2 pc_Index5 MOS: 4'."
            )
        if found and int(found[2]) >= DUMMIES:
            rows[row] = found[1], found[3]
    table = pd.DataFrame(list(rows.values()), list(rows), ["name", "vote"], dtype=str)
    named = RATING_FILE.fullmatch(path.stem)
    return _with_votes(table, "vote", path).assign(subject=named[1] if named else path.stem)


def _from_table(path: Path) -> pd.DataFrame:
    table = read_table(path, optional=HEADINGS)
    if "name" not in table and {"content", "condition"} <= set(table):
        table["name"] = table.content + "_" + table.condition
    if "name" in table and "subject" in table and "vote" not in table:
        table = table.rename(columns={"mos": "vote"})
    if "name" in table and "vote" in table:
        if "subject" not in table and ("id" in table or table.name.is_unique):
            table["subject"] = table.get("id", path.stem)  # one subject's file bears their name
        if "subject" in table:
            return _with_votes(table, "vote", path)

    if ("name" in table) == ("subject" in table) or "vote" in table:
        raise InputError(
            f"{path}: cannot tell where the votes are. Head the columns subject, stimulus and "
            "vote; or stimulus and one column per subject; or subject and one per stimulus."
        )
    down, across = ("name", "subject") if "name" in table else ("subject", "name")
    table = table[~table[down].str.fullmatch(SUMMARIES, case=False)]
    described = [column for column in (down, *DESCRIPTIONS) if column in table]
    columns = [c for c in table if c not in described and not NOT_VOTES.fullmatch(str(c))]
    if not columns:
        raise InputError(f"{path}: holds no votes. Give each subject's votes, not their means.")
    votes = pd.concat(
        _with_votes(table[[*described, column]], column, path).assign(**{across: str(column)})
        for column in columns
    )
    refuse_other_numbers(votes, across, path)
    return without_extremes(without_extremes(votes, across, down), down, across)


def _with_votes(table: pd.DataFrame, column: str, path: Path) -> pd.DataFrame:
    """The rows that have a vote in `column`, with that vote as a number."""
    kept = [name for name in ("subject", "name", *DESCRIPTIONS) if name in table]
    values = numbers(table, column, path, allow_empty=True)
    refuse_cells(table, column, values.abs() == math.inf, path, "not a finite number")
    return table[kept].assign(vote=values).dropna()


def _stimulus_names(votes: pd.DataFrame) -> pd.Series:
    written = votes.drop_duplicates("name")
    names = written.name.map(stimulus_name).groupby(written.name.map(name_key)).transform("first")
    folders: dict[str, PureWindowsPath] = {}
    for name, text, place in zip(names, written.name, written.place, strict=True):
        folder = PureWindowsPath(text).parent
        if folder.parts and folders.setdefault(name, folder) != folder:
            raise InputError(
                f"{place}: {text} has the same name as a cloud in {folders[name]}. Give each "
                "stimulus a name of its own."
            )
    return votes.name.map(dict(zip(written.name, names, strict=True)))


def _settle_repeats(votes: pd.DataFrame, repeats: Repeats) -> pd.DataFrame:
    pair = ["subject", "name"]
    again = votes[votes.duplicated(pair)]
    if repeats == "refuse" and len(again):
        subject, name, place = again[[*pair, "place"]].iloc[0]
        first = votes.place[(votes.subject == subject) & (votes.name == name)].iloc[0]
        raise InputError(
            f"{place}: subject {subject} already rated {name} ({first}). Delete one of the votes, "
            "or give --repeats mean or --repeats last."
        )
    if repeats == "mean":
        votes = votes.assign(vote=votes.groupby(pair).vote.transform("mean"))
    return votes.drop_duplicates(pair, keep="last", ignore_index=True)
