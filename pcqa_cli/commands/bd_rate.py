from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pcqa.errors import InputError
from pcqa_cli.commands.correlate import without_empty_notes
from pcqa_cli.output import TABLE, Output


def bd_rate(
    table: Path,
    /,
    *,
    anchor: str | None = None,
    scores: list[str] | None = None,
    rate: str | None = None,
    interpolation: Literal["pchip", "akima", "cubic"] = "pchip",
    plot: Path | None = None,
    output_format: Output = TABLE,
) -> None:
    """Compare codecs by their Bjøntegaard deltas, per content and on average.

    Args:
        table: A row per encoded cloud, with the columns codec, content, a rate and its scores.
        anchor: The codec that the others are compared with, if not the table's first.
        scores: The columns to compare by, if not all that hold numbers.
        rate: The column of rates, if it is not named bpp, bitrate, bits, bytes or rate.
        interpolation: Piecewise cubic, Akima's spline, or the original single cubic.
        plot: Draw the rate-distortion curves in this file (.png, .pdf or .svg).
    """
    from pcqa.statistics.bjontegaard import Delta, bjontegaard
    from pcqa.statistics.rate_table import read_curves

    curves, rate = read_curves(table, scores or (), rate)
    codecs = list(dict.fromkeys(codec for panel in curves.values() for codec in panel))
    anchor = anchor or codecs[0]
    if anchor not in codecs:
        raise InputError(f"{table}: has no codec {anchor!r}. Choose from {', '.join(codecs)}.")
    if len(codecs) == 1:
        raise InputError(f"{table}: holds the codec {anchor} alone. Add rows for another.")

    deltas: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for (score, content), panel in curves.items():
        for codec in (codec for codec in codecs if codec != anchor):
            if absent := [name for name in (anchor, codec) if name not in panel]:
                delta = Delta(note=f"{absent[0]} has no rows for this content")
            else:
                delta = bjontegaard(panel[anchor], panel[codec], interpolation)
            deltas.setdefault((score, codec), []).append({"content": content, **asdict(delta)})
    rows = [
        {"score": score, "anchor": anchor, "codec": codec, **row}
        for (score, codec), contents in deltas.items()
        for row in contents + ([_mean(contents)] if len(contents) > 1 else [])
    ]
    if plot:
        from pcqa.statistics.charts import plot_curves

        plot_curves(plot, curves, rate)
    note = (
        "bd_rate: percent more bits than the anchor for the same score; negative is better.\n"
        f"bd_score: the codec's score minus the anchor's at the same {rate}."
    )
    output_format.show(rows, without_empty_notes(rows), note)


def _mean(contents: list[dict[str, Any]]) -> dict[str, Any]:
    """Each figure's mean over the contents where it is defined, and a note if that is not all."""
    row: dict[str, Any] = {"content": "(mean)"}
    partial = []
    for key in ("bd_rate", "bd_score", "overlap"):
        defined = [each[key] for each in contents if each[key] == each[key]]
        row[key] = fmean(defined) if defined else float("nan")
        if key != "overlap" and len(defined) < len(contents):
            partial.append(f"{key} of {len(defined)} of {len(contents)} contents")
    return row | {"note": ", ".join(partial) or None}
