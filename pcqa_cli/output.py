"""Results as a table for people, or as JSON or CSV for scripts."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cyclopts import Parameter

from pcqa.errors import InputError

Row = Mapping[str, Any]


@Parameter(name="*")
@dataclass(frozen=True)
class Output:
    """The `--json` and `--csv` flags. Commands take it as `output_format: Output = TABLE`."""

    json: bool = False
    """Print JSON."""
    csv: bool = False
    """Print CSV."""

    def __post_init__(self) -> None:
        if self.json and self.csv:
            raise InputError("Give --json or --csv, not both.")

    def show(self, document: Any, rows: Sequence[Row], note: str | None = None) -> None:
        """Print `document` as JSON, or `rows` as CSV, or `rows` and `note` for people."""
        if self.json:
            from pcqa.files import to_json

            print(to_json(document))
        elif self.csv:
            import pandas as pd

            from pcqa.tables import csv_text

            print(csv_text(pd.DataFrame(rows)), end="")
        else:
            print_table(rows)
            if note:
                print(note)


TABLE = Output()


def print_table(rows: Sequence[Row]) -> None:
    """Print rows in full: nothing is cut to fit the terminal, and no text is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    columns = list(dict.fromkeys(column for row in rows for column in row))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        numeric = any(isinstance(row.get(column), int | float) for row in rows)
        table.add_column(column, justify="right" if numeric else "left")
    for row in rows:
        table.add_row(*(_cell(row.get(column)) for column in columns))
    Console(file=sys.stdout, width=10_000, markup=False, emoji=False, highlight=False).print(table)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "undefined" if value != value else f"{value:.6g}"
    return "" if value is None else str(value)
