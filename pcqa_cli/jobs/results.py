"""From a job's predictions to its result files."""

import platform
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pcqa.plots import figure_file
from pcqa.statistics.correlation import agreement
from pcqa.tables import write_csv
from pcqa_cli import runs
from pcqa_cli.jobs.job import Job
from pcqa_cli.output import print_table

FIGURES = ("srcc", "plcc", "krcc", "rmse", "accuracy")
PACKAGES = ("pcqa", "numpy", "numba", "scikit-learn", "torch", "timm", "pytorch-lightning")


def write_results(
    job: Job,
    predictions: Sequence[float] | np.ndarray,
    *,
    details: Mapping[str, Sequence[Any]] | None = None,
    seen: Collection[str] = (),
    extra: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Finish a run.

    Args:
        predictions: for `job.split.test`, in order.
        details: further columns, for details.csv.
        seen: test contents that the method was fitted to. Figures are also given without them.
        extra: further entries for results.json, which win over the usual ones.
    """
    columns = ["name", "content", "distortion", "mos"]
    table = pd.DataFrame(map(asdict, job.split.test))[columns].assign(prediction=predictions)
    results = asdict(agreement(table.prediction, table.mos)) | {"accuracy": None}
    if seen:
        unseen = table[~table.content.isin(seen)]
        results["shared_contents"] = sorted(seen)
        results["without_shared"] = asdict(agreement(unseen.prediction, unseen.mos))
    results |= {k: v for k, v in job.description.items() if k not in ("settings", "data")}
    results |= {"train_count": len(job.split.train), **(extra or {})}
    results["versions"] = {"python": platform.python_version()} | {p: version(p) for p in PACKAGES}

    write_csv(job.folder / runs.PREDICTIONS, table, replace=True)
    if details:
        write_csv(job.folder / runs.DETAILS, table[["name"]].assign(**details), replace=True)
    _draw_scatter(job.folder / runs.SCATTER, table, results)
    runs.write_record(job.folder / runs.RESULTS, results)
    return results


def print_results(folder: Path) -> None:
    if not (folder / runs.RESULTS).exists():
        return
    results = runs.read_record(folder / runs.RESULTS)
    rows: dict[str, Any] = {results["name"]: results}
    rows |= {
        "  last epoch": results.get("last_epoch"),
        "  unshared contents": results.get("without_shared"),
    }
    print_table(
        [
            {"run": name, "stimuli": row["count"]} | {key: _rounded(row, key) for key in FIGURES}
            for name, row in rows.items()
            if row
        ]
    )
    print(*caveats(results), f"Results are in {folder}", sep="\n")


def caveats(results: Mapping[str, Any]) -> list[str]:
    """What a reader must know beside the figures."""
    notes = []
    if results["labels"] != "human":
        notes.append("The test MOS is model-labelled, not rated by people.")
    elif results.get("training_labels", "human") != "human":
        notes.append("The model was trained on model-labelled data.")
    if results["selection"] == "test":
        notes.append("The epoch was selected on the test stimuli, which flatters the figures.")
    if results.get("shared_contents"):
        notes.append(f"Also trained on: {', '.join(results['shared_contents'])}.")
    if results["note"]:
        notes.append(f"No logistic mapping: {results['note']}.")
    return notes


def _rounded(results: Mapping[str, Any], key: str) -> str:
    if results.get(key) is None:
        return "" if key == "accuracy" else "undefined"
    return f"{results[key]:.4f}"


def _draw_scatter(path: Path, table: pd.DataFrame, results: Mapping[str, Any]) -> None:
    with figure_file(path, (7.4, 4.6), replace=True) as figure:
        axes = figure.subplots()
        groups = table.groupby("distortion", sort=False)
        for distortion, rows in groups:
            axes.scatter(rows.prediction, rows.mos, s=16, label=distortion)
        if 1 < len(groups) <= 10:
            figure.legend(loc="outside right center", frameon=False, fontsize="small")
        axes.set(xlabel="Prediction", ylabel=f"MOS ({results['labels']})")
        axes.set_title(f"{results['name']}: SRCC {results['srcc']:.3f}, PLCC {results['plcc']:.3f}")
        figure.supxlabel("\n".join(caveats(results)), fontsize="small")
