"""A ready table of features, in place of a dataset's clouds."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from datamodules.catalogue import Catalogue
from datamodules.names import spelling_key
from pcqa.errors import InputError
from pcqa.learning.features import read_features
from pcqa.tables import name_key

NAMES_SHOWN = 5


def features_of(catalogue: Catalogue, path: Path) -> pd.DataFrame:
    """The table's row for each of the catalogue's stimuli, under the catalogue's names."""
    table = read_features(path)
    key = name_key if catalogue.name == "custom" else spelling_key
    names = pd.Index([stimulus.name for stimulus in catalogue.stimuli])
    listed, wanted = table.index.map(key), names.map(key)
    if listed.has_duplicates:
        twins = table.index[listed == listed[listed.duplicated()][0]]
        raise InputError(f"{path}: {_some(twins)} are one stimulus. Keep one of those rows.")
    rows = listed.get_indexer(wanted)
    if len(absent := names[rows < 0]):
        raise InputError(
            f"{path}: has no row for {len(absent):,} of the {len(names):,} stimuli of "
            f"{catalogue.name}: {_some(absent)}. Add them, or give dataset.labels without them."
        )
    return table.iloc[rows].set_axis(names)


def without_empty_rows(catalogue: Catalogue, path: Path) -> Catalogue:
    """Stimuli without any feature can be neither learned nor tested. `details` names them."""
    table = features_of(catalogue, path)
    empty = table.index[~np.isfinite(table).any(axis=1)]
    if empty.empty:
        return catalogue
    kept = tuple(stimulus for stimulus in catalogue.stimuli if stimulus.name not in empty)
    if not kept:
        raise InputError(f"{path}: has no features for any stimulus of {catalogue.name}. Add them.")
    logging.getLogger(__name__).warning(
        f"{path}: {len(empty):,} of {len(table):,} stimuli have no features, and are left out of "
        f"training and testing: {_some(empty)}."
    )
    details = {"stimuli": f"{len(kept)} of {len(table)}", "without_features": ", ".join(empty)}
    return replace(catalogue, stimuli=kept, details=catalogue.details | details)


def _some(names: pd.Index) -> str:
    return ", ".join(names[:NAMES_SHOWN]) + ", …" * (len(names) > NAMES_SHOWN)
