"""Charts of how attention differs, after the thesis's figures 4.15 and 4.16."""

from pathlib import Path

import pandas as pd

from pcqa.attention.measures import MEASURES
from pcqa.plots import figure_file

LABELS = {"fixations": "fixations", "voi": "volume of interest, points", "spread": "spread, m"}


def plot_similarity(path: Path, frames: pd.DataFrame) -> None:
    """Draw the `pcc` and `emd_similarity` of each row."""
    with figure_file(path, (7.5, 3.6)) as figure:
        axes = figure.subplots()
        for column, label in (("pcc", "PCC"), ("emd_similarity", "EMD similarity")):
            axes.plot(range(1, len(frames) + 1), frames[column], ".", label=label)
        axes.set(xlabel="frame, counted from 1", ylabel="similarity")
        axes.locator_params(axis="x", integer=True)
        figure.legend(loc="outside upper left", ncols=2, frameon=False)


def plot_conditions(path: Path, conditions: pd.DataFrame) -> None:
    """Draw each measure of `read_conditions` as boxes, by stimulus and condition."""
    measures = [measure for measure in MEASURES if measure in conditions]
    stimuli, names = list(conditions.stimulus.unique()), list(conditions.condition.unique())
    width = 0.8 / len(names)
    with figure_file(path, (max(6.0, 0.7 * len(stimuli)), 2.6 * len(measures))) as figure:
        for axes, measure in zip(
            figure.subplots(len(measures), sharex=True), measures, strict=True
        ):
            boxes = {}
            for (stimulus, name), table in conditions.groupby(["stimulus", "condition"]):
                slot = names.index(name)
                boxes[name] = axes.boxplot(
                    table[measure].dropna().to_numpy(),
                    positions=[stimuli.index(stimulus) - 0.4 + (slot + 0.5) * width],
                    widths=0.85 * width,
                    patch_artist=True,
                    manage_ticks=False,
                    boxprops={"facecolor": f"C{slot}"},
                    medianprops={"color": "black"},
                )["boxes"][0]
            axes.set_ylabel(LABELS[measure])
        axes.set_xticks(range(len(stimuli)), stimuli, rotation=30, ha="right")
        figure.legend(boxes.values(), boxes, loc="outside upper left", frameon=False)
