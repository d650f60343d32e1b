"""The LAB2000HL colour space (Lissner and Urban, 2012), in which PCQM compares colours."""

from functools import cache
from pathlib import Path

import numpy as np

from pcqa.errors import InputError
from pcqa.metrics.color import cielab, cielab_lightness

STEPS_PER_UNIT = 1000  # of CIELAB lightness, in its table
TABLE_FILES = "RegularGrid_0_0_1.txt", "RegularGrid_0_0_2.txt"
TABLE_SIDE = 257  # CIELAB a and b from −128 to 128


def lightness(colors: np.ndarray) -> np.ndarray:
    """L′ [N] of uint8 sRGB [N, 3]."""
    table = _lightness_table()
    position = cielab_lightness(colors).clip(0, 100) * STEPS_PER_UNIT
    below = position.astype(np.int32)
    return table.take(below) + (position - below) * np.diff(table, append=0).take(below)


def opponents(colors: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """a′ and b′ [2, N] of uint8 sRGB [N, 3], from the `tables` of `read_tables`."""
    from scipy.ndimage import map_coordinates

    _, a, b = cielab(colors).T + TABLE_SIDE // 2
    return np.array([map_coordinates(table, [b, a], order=1, mode="nearest") for table in tables])


def read_tables(folder: Path) -> np.ndarray:
    """a′ and b′ as [2, b, a], from the two files in the official PCQM's resources."""
    tables = np.empty((2, TABLE_SIDE, TABLE_SIDE))
    for table, name in zip(tables, TABLE_FILES, strict=True):
        try:
            values = np.array((folder / name).read_text("utf-8-sig").split(), float)
            table[:] = np.asarray_chkfinite(values).reshape(table.shape)
        except ValueError as error:
            raise InputError(
                f"{folder / name}: is not a table of {TABLE_SIDE} × {TABLE_SIDE} numbers. Use "
                "the file from the official PCQM unchanged."
            ) from error
    return tables


@cache
def _lightness_table() -> np.ndarray:
    """The integral of 1 / S_L, CIEDE2000's lightness weight, to the official table's 4 decimals."""
    squared = ((np.arange(100 * STEPS_PER_UNIT) + 0.5) / STEPS_PER_UNIT - 50) ** 2
    steps = 1 / (1 + 0.015 * squared / np.sqrt(20 + squared)) / STEPS_PER_UNIT
    return np.r_[0, np.cumsum(steps)].round(4)
