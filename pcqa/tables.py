"""Tables as people save them. Every table that we read or write goes through here."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath

import pandas as pd

from pcqa.cloud.io import SUFFIXES
from pcqa.errors import InputError
from pcqa.files import atomic_write

Columns = Mapping[str, Sequence[str]]

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
SEPARATORS = ("\t", ";", ",", "|")  # a comma beside a tab or a semicolon is a decimal comma
HEAD_ROWS = 100  # the header and the separator are found in this many rows
# Headings of the rows and columns that people add to sum up the others.
SUMMARIES = (
    r"d?mos|mean|average|avg\.?|median|total|sum|var(iance)?|sd|std"
    r"|st(d|andard)?\.?[ _]?dev(iation)?\.?"
    r"|(95 ?%[ _]?)?(ci|confidence interval)[ _]?(95 ?%?)?"
)
NO_VALUE = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")

# Spreadsheets run text that starts like this. An apostrophe in front keeps it text.
_FORMULA = r"'*\s*[=+\-@]"
_NUMBER = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"
_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def read_table(
    path: Path, required: Columns | None = None, optional: Columns | None = None
) -> pd.DataFrame:
    """Read a table as stripped text, with "" for an empty cell, indexed by the file's row numbers.

    `required` and `optional` map our name for a column to the other headings that it may have, in
    any letter case. Those columns are renamed; the rest keep their headings. Titles above the
    header, blank rows and repeats of the header are dropped. A workbook gives its first sheet that
    has the required columns.
    """
    required, optional = required or {}, optional or {}
    grids = []
    for grid in _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _splits(path):
        if (header := _header_row(grid, required, optional)) is not None:
            table = _rename(_below(grid, header, path), {**required, **optional}, path)
            table.attrs["decimal_commas"] = _has_decimal_commas(table)
            return table
        grids.append(grid)
    if not grids:
        raise InputError(f"{path}: is empty.")
    headings = grids[0].loc[_header_row(grids[0], {}, {}) or grids[0].index[0]].dropna()
    absent = next(n for n in required if not _positions(list(headings), (n, *required[n])))
    raise InputError(
        f"{path}: has no column named {' or '.join((absent, *required[absent]))}. Row "
        f"{headings.name} reads: {', '.join(headings)[:200]}. Add or rename that heading."
    )


def numbers(
    table: pd.DataFrame, column: str, path: Path, *, allow_empty: bool = False
) -> pd.Series:
    """A column of `read_table` as floats, with decimal points or commas. "inf" is a number.

    Empty cells and marks such as NA are NaN, if they are allowed.
    """
    cells = table[column].astype(str).str.lower().str.replace("−", "-")
    grouped, comma = cells.str.fullmatch(_THOUSANDS), cells.str.contains(",")
    if table.attrs.get("decimal_commas") and not comma.any():
        unclear = grouped & (grouped == cells.str.contains(".", regex=False)).all()
    else:
        decimal_comma = table.attrs.get("separator") == ";" or (comma & ~grouped).any()
        unclear = grouped & (~comma if decimal_comma else comma) & comma.any()
    problem = "where the mark could separate decimals or thousands. Write it as 1234.5"
    refuse_cells(table, column, unclear, path, problem)
    cells = cells.str.replace(",", ".")
    empty = cells.isin(NO_VALUE) & allow_empty
    refuse_cells(table, column, ~(cells.str.fullmatch(_NUMBER) | empty), path, "not a number")
    return cells.mask(empty, "nan").astype(float)


def refuse_cells(
    table: pd.DataFrame, column: str, bad: pd.Series, path: Path, problem: str
) -> None:
    """Raise an error that names the first row where `bad` holds, its cell and the `problem`."""
    if bad.any():
        row, cell = bad.idxmax(), table[column][bad].iloc[0]
        if cell == "":
            raise InputError(f"{path}, row {row}: {column} is empty. Fill it in or delete the row.")
        raise InputError(f"{path}, row {row}: {column} is {cell!r}, {problem}.")


def require_filled(table: pd.DataFrame, column: str, path: Path) -> None:
    """Refuse an empty cell in the column, naming its row."""
    refuse_cells(table, column, table[column] == "", path, "")


def require_unique(values: pd.Series, path: Path) -> None:
    """Refuse a value that occurs twice in a series indexed by row, naming both rows."""
    repeats = values[values.duplicated()]
    if len(repeats):
        value = repeats.iloc[0]
        raise InputError(
            f"{path}, rows {(values == value).idxmax()} and {repeats.index[0]}: both list "
            f"{value}. Keep one of them."
        )


def stimulus_name(cell: str) -> str:
    r"""The name in a cell, without folders or a cloud's suffix: `C:\data\A.PLY` gives `A`."""
    file = PureWindowsPath(cell)
    return file.stem if file.suffix.lower() in SUFFIXES else file.name


def name_key(cell: str) -> str:
    """`stimulus_name` for matching: equal whatever the letter case and the Unicode form."""
    return unicodedata.normalize("NFC", stimulus_name(cell)).casefold()


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, without its index. Text that would run as a formula gets an apostrophe."""
    safe = table.rename(columns=_as_text)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [_as_text(cell) for cell in table.iloc[:, position]]
            safe.isetitem(position, pd.array(cells, dtype=object))
    return safe.to_csv(index=False, lineterminator="\n")


def write_csv(path: Path, table: pd.DataFrame, *, replace: bool = False) -> None:
    with atomic_write(path, replace=replace) as scratch:
        scratch.write_text(csv_text(table), encoding="utf-8")


def _as_text(cell: object) -> object:
    runs = isinstance(cell, str) and re.match(_FORMULA, cell) and not re.fullmatch(_NUMBER, cell)
    return f"'{cell}" if runs else cell


def from_csv_text(cell: str) -> str:
    """A cell without the apostrophe that `csv_text` may have given it."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and re.match(_FORMULA, cell) else cell


def _sheets(path: Path) -> Iterator[pd.DataFrame]:
    with path.open("rb") as file:
        try:
            sheets = pd.read_excel(file, None, header=None, dtype=str, na_filter=False)
        except Exception as error:  # zip, XML and openpyxl each have errors of their own
            raise InputError(f"{path}: is not a readable workbook. Save it again.") from error
    yield from (grid for grid in map(_tidy, sheets.values()) if len(grid))


def _splits(path: Path) -> Iterator[pd.DataFrame]:
    """The text split at each separator that suits it, the most regular split first."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as CSV UTF-8 or xlsx.") from error
    lines = [line for line in text.split("\n") if line.strip()]
    if not lines:
        return
    regularity = {mark: _regular_rows(lines[:HEAD_ROWS], mark) for mark in SEPARATORS}
    separators = sorted(filter(regularity.get, SEPARATORS), key=lambda mark: -regularity[mark])
    for separator in separators or [","]:
        try:
            grid = pd.read_csv(
                io.StringIO(text),
                sep=separator,
                names=range(1 + max(line.count(separator) for line in lines)),
                dtype=str,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                engine="python",  # tells a cell that is absent (NaN) from one that is empty
            )
        except (pd.errors.ParserError, csv.Error) as error:
            raise InputError(f"{path}: is not a table ({error}). Check its quotes.") from error
        grid.attrs["separator"] = separator
        if len(grid := _tidy(grid)):
            yield grid


def _regular_rows(lines: list[str], separator: str) -> int:
    """How many lines share one number of cells, above one."""
    counts = [re.sub(r'"[^"]*"', "", line).count(separator) for line in lines]
    return max(counts.count(count) if count else 0 for count in counts)


def _tidy(grid: pd.DataFrame) -> pd.DataFrame:
    """Strip the cells, number the rows from 1 and drop the blank ones."""
    grid = grid.map(from_csv_text, na_action="ignore").astype("str")
    grid.index += 1
    return grid[grid.fillna("").ne("").any(axis=1)]


def _has_decimal_commas(table: pd.DataFrame) -> bool:
    return re.search(r"(?m)^[+\-−]?[0-9]+,[0-9]+$", "\n".join(table.to_numpy().flat)) is not None


def _header_row(grid: pd.DataFrame, required: Columns, optional: Columns) -> int | None:
    """The first row with the required headings.

    With none required, the first that is no narrow title and has the most optional ones.
    """
    head = grid.head(HEAD_ROWS).fillna("")
    if required:
        for row, *cells in head.itertuples():
            if all(_positions(cells, (name, *others)) for name, others in required.items()):
                return row
        return None
    filled = head.ne("")
    reach = (filled * (head.columns + 1)).max(axis=1)
    several = filled.sum(axis=1) >= min(2, filled.sum(axis=1).quantile(0.5, "lower"))
    keys = {heading_key(each) for name, others in optional.items() for each in (name, *others)}
    known = head.map(lambda cell: heading_key(cell) in keys).sum(axis=1)
    return (((reach >= reach.quantile(0.5, "lower")) & several) * (1 + known)).idxmax()


def _below(grid: pd.DataFrame, header: int, path: Path) -> pd.DataFrame:
    """The rows under the header, as a table with its headings."""
    headings, rows = grid.loc[header], grid.loc[header + 1 :].fillna("")
    rows = rows[rows.ne(headings.fillna("")).any(axis=1)]
    spilt = rows.loc[:, headings.isna()].ne("").any(axis=1)
    if spilt.any():
        raise InputError(
            f"{path}, row {spilt.idxmax()}: has more cells than the header in row {header}. Put "
            "quotes round cells that hold the separator, such as numbers with decimal commas."
        )
    if rows.empty:
        raise InputError(f"{path}: has no rows under its header in row {header}.")
    used = headings.fillna("").ne("") | rows.ne("").any()
    names = [headings[column] or f"column {column + 1}" for column in grid.columns[used]]
    return rows.loc[:, used].set_axis(names, axis=1)


def _rename(table: pd.DataFrame, columns: Columns, path: Path) -> pd.DataFrame:
    headings = list(table.columns)
    ours: dict[int, str] = {}
    for name, others in columns.items():
        found = _positions(headings, (name, *others))
        if len(found) > 1:
            raise InputError(f"{path}: has two columns named {headings[found[0]]}. Keep one.")
        if found:
            ours.setdefault(found[0], name)
    names = pd.Series([ours.get(position, heading) for position, heading in enumerate(headings)])
    repeat = names.groupby(names).cumcount()
    return table.set_axis(list(names.mask(repeat > 0, names + "." + repeat.astype(str))), axis=1)


def _positions(headings: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where the first of the `wanted` headings that occurs at all stands."""
    keys = [heading_key(heading) for heading in headings]
    first = next((key for key in map(heading_key, wanted) if key in keys), None)
    return [position for position, key in enumerate(keys) if key == first]


def heading_key(heading: str) -> str:
    return re.sub(r"[\s_#-]", "", heading).casefold()
