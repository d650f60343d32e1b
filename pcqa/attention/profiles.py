"""GazeMetrics error profiles: the tracker's angular error at nine markers fixed to the head."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import LinearNDInterpolator, NearestNDInterpolator

from pcqa.errors import InputError
from pcqa.tables import numbers, read_table

MARKER = [f"LocalMarkerPosition.{axis}" for axis in "XYZ"]
STRAY_ANGLE = 7.5  # degrees; a profiling sample farther from its marker was not aimed at it


@dataclass(frozen=True)
class ErrorProfile:
    markers: np.ndarray  # [M, 3] metres from the head, in one plane of constant z; none failed
    accuracy: np.ndarray  # [M] degrees

    def error_at(self, origin: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The error [S] of rays [S, 3] relative to the head, and which pass outside the markers.

        It is barycentric between three markers, and the nearest marker's outside them.
        """
        reach = (self.markers[0, 2] - origin[:, 2:]) / np.maximum(direction[:, 2:], 1e-6)
        hits = np.nan_to_num(origin + reach * direction)[:, :2]
        plane = self.markers[:, :2]
        error = np.full(len(hits), np.nan)
        if np.linalg.matrix_rank(plane - plane[0], tol=1e-3) == 2:
            error = LinearNDInterpolator(plane, self.accuracy)(hits)
        outside = np.isnan(error)
        return np.where(outside, NearestNDInterpolator(plane, self.accuracy)(hits), error), outside


def read_profile(path: Path | str) -> ErrorProfile:
    """Read a `…_metrics.csv`, or work the same figures out of a `…_raw.csv`."""
    path = Path(path)
    if path.stem.lower().endswith("_raw"):
        table = _read(path, "OffsetAngle", "Bit_Mask", "SampleInclusion")
        used = table.Bit_Mask.str.lower().eq("valid")
        used &= table.SampleInclusion.str.lower().eq("included")
        rows = _markers(table[used], "OffsetAngle", path)
        rows = rows[rows.error <= STRAY_ANGLE]
    else:
        rows = _markers(_read(path, "AverageAccuracy"), "AverageAccuracy", path)
    # A failed marker is written as zeros, which must not pass for a perfect one at the eye.
    rows = rows[rows[MARKER[2]] != 0]
    if (bad := ~(np.isfinite(rows).all(axis=1) & (rows.error >= 0))).any():
        raise InputError(f"{path}, row {bad.idxmax()}: is no position and angle. Correct it.")
    means = rows.groupby([rows[axis].round(3) for axis in MARKER]).mean()
    return ErrorProfile(means[MARKER].to_numpy(), means.error.to_numpy())


def _read(path: Path, *columns: str) -> pd.DataFrame:
    return read_table(path, dict.fromkeys([*MARKER, *columns], ()))


def _markers(table: pd.DataFrame, angle: str, path: Path) -> pd.DataFrame:
    columns = {axis: numbers(table, axis, path) for axis in MARKER}
    return pd.DataFrame({**columns, "error": numbers(table, angle, path)})
