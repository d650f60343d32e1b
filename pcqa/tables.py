"""Tables as people save them. Every table that we read or write goes through here."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from pcqa.errors import InputError
from pcqa.files import atomic_write


def read_table(
    path: Path,
    required: Mapping[str, Sequence[str]] | None = None,
    optional: Mapping[str, Sequence[str]] | None = None,
) -> pd.DataFrame:
    """Read a table as stripped text, with "" for an empty cell, indexed by the file's row numbers.

    `required` and `optional` map our name for a column to the other headings that it may have, in
    any letter case. Those columns are renamed; the rest keep their headings.
    """
    read = pd.read_excel if path.suffix.lower() == ".xlsx" else pd.read_csv
    table = read(path, dtype=str, keep_default_na=False).map(str.strip)
    table.index += 2
    headings = {str(heading).strip().lower(): heading for heading in table.columns}
    for name, others in {**(optional or {}), **(required or {})}.items():
        found = [headings[h.lower()] for h in (name, *others) if h.lower() in headings]
        if found:
            table = table.rename(columns={found[0]: name})
        elif name in (required or {}):
            raise InputError(f"{path}: has no column named {' or '.join((name, *others))}.")
    return table


def numbers(
    table: pd.DataFrame, column: str, path: Path, *, allow_empty: bool = False
) -> pd.Series:
    """A column of `read_table` as floats. Empty cells are NaN, if they are allowed."""
    values = pd.to_numeric(table[column], errors="coerce")
    bad = values.isna() & ~((table[column] == "") & allow_empty)
    if bad.any():
        row = bad.idxmax()
        raise InputError(f"{path}, row {row}: {column} is {table[column][row]!r}, not a number.")
    return values.astype(float)


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, without its index."""
    return table.to_csv(index=False, lineterminator="\n")


def write_csv(path: Path, table: pd.DataFrame, *, replace: bool = False) -> None:
    with atomic_write(path, replace=replace) as scratch:
        scratch.write_text(csv_text(table), encoding="utf-8")
