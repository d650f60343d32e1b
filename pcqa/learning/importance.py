"""Which features matter: permutation importance and recursive feature elimination."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline

from pcqa.errors import InputError
from pcqa.learning.features import RatedFeatures
from pcqa.learning.regressors import make_regressor
from pcqa.plots import figure_file
from pcqa.progress import track
from pcqa.statistics.correlation import agreement

FOLDS = 5  # so each tests 20% of the contents


def permutation_importances(
    data: RatedFeatures, regressor: str, seed: int, repeats: int = 5, *, by_distortion: bool = False
) -> pd.DataFrame:
    """How much shuffling each feature raises the MSE on held-out contents, averaged over folds.

    A row per feature, the most important first; the column "all", and one per distortion type.
    """
    if by_distortion and data.distortions is None:
        raise InputError(f"{data.name}: has no column named distortion. Add it, here or in --mos.")
    rises: dict[str, list[np.ndarray]] = {}
    for train, test in track(_folds(data), "Permuting"):
        model = make_regressor(regressor, seed).fit(train.features, train.mos)
        groups = [("all", test)]
        if by_distortion and (kinds := test.distortions) is not None:
            groups += [(kind, test.take(kinds == kind)) for kind in sorted(set(kinds.tolist()))]
        for name, group in groups:
            result = permutation_importance(
                model,
                group.features,
                group.mos,
                scoring="neg_mean_squared_error",
                n_repeats=repeats,
                random_state=seed,
            )
            rises.setdefault(name, []).append(result.importances_mean)
    means = {name: np.mean(folds, axis=0) for name, folds in rises.items()}
    return pd.DataFrame(means, data.columns).sort_values("all", ascending=False)


def eliminate(data: RatedFeatures, seed: int) -> pd.DataFrame:
    """Drop the forest's least used feature and refit, until one is left.

    Row k names the k-th best feature on all the data, and gives the held-out SRCC with k features.
    Each fold eliminates on its own training contents, so that figure is not flattered.
    """
    count, folds = len(data.columns), _folds(data)
    srcc, ranking = np.zeros(count), [""] * count
    runs = zip(
        *(_elimination(each, seed) for each in (data, *(train for train, _ in folds))), strict=True
    )
    for (_, _, weakest), *steps in track(runs, "Eliminating", count):
        for (model, kept, _), (_, test) in zip(steps, folds, strict=True):
            result = agreement(model.predict(test.features[:, kept]), test.mos)
            srcc[len(kept) - 1] += result.srcc / len(folds)
        ranking[len(kept) - 1] = data.columns[weakest]
    return pd.DataFrame({"kept": np.arange(count) + 1, "feature": ranking, "srcc": srcc})


def plot_importances(path: Path, importances: pd.DataFrame) -> None:
    size = 2 + 2.6 * importances.shape[1], 1.2 + 0.18 * len(importances)
    with figure_file(path, size) as figure:
        panels = figure.subplots(1, importances.shape[1], sharey=True, squeeze=False)[0]
        for axes, (name, rises) in zip(panels, importances[::-1].items(), strict=True):
            axes.barh(rises.index, rises)
            axes.set(title=name, xlabel="Rise in MSE", ymargin=0.01)


def _elimination(data: RatedFeatures, seed: int) -> Iterator[tuple[Pipeline, list[int], int]]:
    """At each step: the forest, the features that it was fitted to, and the weakest of them."""
    kept = list(range(len(data.columns)))
    while kept:
        model = make_regressor("forest", seed).fit(data.features[:, kept], data.mos)
        weakest = kept[model[-1].feature_importances_.argmin()]
        yield model, kept, weakest
        kept = [feature for feature in kept if feature != weakest]


def _folds(data: RatedFeatures) -> list[tuple[RatedFeatures, RatedFeatures]]:
    contents = len(set(data.contents))
    if contents < 2:
        raise InputError(f"{data.name}: has one content. Training and testing need one each.")
    folds = GroupKFold(min(FOLDS, contents)).split(data.mos, groups=data.contents)
    return [(data.take(train), data.take(test)) for train, test in folds]
