"""Rate-distortion curves from a table with a row per encoded cloud."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pcqa.errors import InputError
from pcqa.statistics.bjontegaard import Curve
from pcqa.statistics.stimulus_table import HEADINGS, StimulusTable

RATE_HEADINGS = ("bpp", "bpip", "bitrate", "bit rate", "mbps", "kbps", "bits", "bytes", "rate")

Curves = dict[tuple[str, str], dict[str, Curve]]  # by (score, content), then by codec


def read_curves(
    path: Path, scores: Sequence[str] = (), rate: str | None = None
) -> tuple[Curves, str]:
    """The curves, and the heading of their rates. Without a column `content`, there is one."""
    headings = {
        "codec": ("codec id", "method", "encoder"),
        **{column: HEADINGS[column] for column in ("name", "content")},
    }
    table = StimulusTable.read(path, "codec", headings=headings)
    own = {heading.casefold().replace("_", " "): heading for heading in table.cells}
    rate_columns = [own[heading] for heading in RATE_HEADINGS if heading in own]
    if not rate and not rate_columns:
        raise InputError(f"{path}: has no column named bpp, bitrate or rate. Name it with --rate.")
    rate = table.heading(rate or rate_columns[0])
    rates = table.numbers(rate, finite=True)
    table.refuse(rate, rates <= 0, "not a positive rate")

    columns = (
        table.score_columns(scores) if scores else _default_scores(table, [rate, *rate_columns])
    )
    codecs = table.labels("codec")
    contents = _contents(table)
    curves: Curves = {}
    for column in columns:
        values = table.numbers(column)
        for content, codec in dict.fromkeys(zip(contents.tolist(), codecs.tolist(), strict=True)):
            rows = (contents == content) & (codecs == codec)
            curves.setdefault((column, content), {})[codec] = Curve(rates[rows], values[rows])
    return curves, rate


def _contents(table: StimulusTable) -> np.ndarray:
    if "content" in table:
        return table.labels("content")
    if "name" in table and table.cells.duplicated(["codec", "name"]).any():
        return table.labels("name")  # a name that one codec repeats is a content's
    for column in table.text_columns():
        filled = table.cells[table.cells[column] != ""]
        repeated = filled[filled.duplicated(["codec", column])]
        if (repeated.groupby("codec")[column].nunique() > 1).any():
            raise InputError(
                f"{table.path}: the column {column} parts a codec's rows into several curves. "
                "Rename it to content if it names the clouds, or else delete it."
            )
    return np.full(len(table), "")


def _default_scores(table: StimulusTable, rate_columns: list[str]) -> list[str]:
    """Here the MOS counts as a score too."""
    opinions = [column for column in table.cells if column.casefold() in ("mos", "dmos")]
    others = StimulusTable(table.path, table.cells.drop(columns=[*rate_columns, "codec"]))
    return others.score_columns([*others.numeric_columns(), *opinions])
