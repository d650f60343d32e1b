"""MOS by condition, one panel per content, in the manner of the thesis's figure 4.7."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from pcqa.opinion.scores import OpinionScores
from pcqa.opinion.stimuli import natural_order
from pcqa.plots import figure_file

MOST_LABELS = 60  # per panel; more would overlap


def plot_scores(path: Path, scores: OpinionScores) -> None:
    """Draw each MOS with its interval, each DMOS, and the hidden reference as a band."""
    contents = scores.stimuli.groupby("content", sort=False)
    columns = math.ceil(math.sqrt(contents.ngroups))
    rows = math.ceil(contents.ngroups / columns)
    width = max(4.0, 0.2 * min(contents.size().max(), MOST_LABELS))
    with figure_file(path, (width * columns, 4.0 * rows)) as figure:
        first = None
        legend: dict[str, Artist] = {}
        for number, (content, stimuli) in enumerate(contents, 1):
            axes = figure.add_subplot(rows, columns, number, sharey=first, title=content)
            first = first or axes
            _draw_content(axes, stimuli)
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
        figure.legend(legend.values(), legend, loc="outside upper left", ncols=3, frameon=False)


def _draw_content(axes: Axes, stimuli: pd.DataFrame) -> None:
    is_reference = stimuli.index.isin(stimuli.reference)
    for mos, ci in stimuli[is_reference][["mos", "ci"]].fillna(0).to_numpy():
        axes.axhspan(mos - ci, mos + ci, color="C4", alpha=0.2, lw=0, label="hidden reference")
        axes.axhline(mos, color="C4", lw=1)
    shown = stimuli[~is_reference]
    shown = shown.loc[sorted(shown.index, key=lambda name: natural_order(shown.condition[name]))]
    x = np.arange(len(shown))
    axes.errorbar(x, shown.mos, shown.ci, fmt="o", ms=4, capsize=2, label="MOS, 95% interval")
    if shown.dmos.notna().any():
        axes.plot(x, shown.dmos, "x", color="C1", ms=5, label="DMOS")
    step = 1 + len(shown) // (MOST_LABELS + 1)
    axes.set_xticks(x[::step], shown.condition.iloc[::step], rotation=90, fontsize=7)
    axes.grid(axis="y", alpha=0.3)
