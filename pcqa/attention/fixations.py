"""From a viewing's samples to fixations, and their rays on each frame (§4.1.4, steps 1–3)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcqa.attention.logs import DIRECTION, ORIGIN
from pcqa.attention.settings import FixationSettings
from pcqa.attention.viewing import Fate, Viewing
from pcqa.errors import InputError
from pcqa.jit import kernel

# More than this between most samples is no eye tracker's pace; less is a clock in seconds.
SAMPLE_INTERVALS = (0.2, 1000.0)  # milliseconds


@dataclass(frozen=True)
class Fixations:
    """The fixations of one viewing.

    Attributes:
        table: per fixation, `start` since onset and `duration` in milliseconds, `samples`, the
            angular `error` in degrees, and the mean ray in the room.
        rays: per fixation and frame that it spans, `fixation`, `showing` (which counts the changes
            of frame), `frame`, `samples`, `error`, and the ray relative to the unturned cloud.
        dropped: how many of the other samples met each fate.
    """

    table: pd.DataFrame
    rays: pd.DataFrame
    dropped: dict[Fate, int]


def find_fixations(viewing: Viewing, settings: FixationSettings | None = None) -> Fixations:
    """Drop unusable samples, and group the rest by the dispersion threshold (I-DT)."""
    settings = settings or FixationSettings()
    shown = np.broadcast_to(viewing.shown, viewing.time.shape)
    time = viewing.time - viewing.time[shown.argmax()]
    error = np.broadcast_to(np.nan_to_num(viewing.error, nan=settings.error), time.shape)
    length = np.linalg.norm(viewing.direction, axis=1)
    is_ray = np.isfinite(viewing.origin.sum(axis=1) + length + time) & (length > 0)
    _require_clock(viewing, time[shown & viewing.valid & is_ray])

    usable, dropped = np.ones(len(time), bool), {}
    for fate, applies in (
        (Fate.DUMMY, viewing.dummy),
        (Fate.NOTHING_SHOWN, ~shown),
        (Fate.ONSET, time < settings.onset),
        (Fate.INVALID, ~(viewing.valid & is_ray)),
        (Fate.NO_MARKERS, viewing.failed_profile),
        (Fate.OUTSIDE_MARKERS, viewing.outside_markers & settings.drop_outside_markers),
        (Fate.LARGE_ERROR, error > settings.max_error),
    ):
        dropped[fate] = int((usable & applies).sum())
        usable &= np.logical_not(applies)

    rows = np.flatnonzero(usable)
    direction = np.ascontiguousarray(viewing.direction[rows] / length[rows, None])
    lowest_cosine = np.cos(np.radians(settings.dispersion))
    window = _windows(time[rows], direction, lowest_cosine, float(settings.max_gap))
    samples = pd.DataFrame(np.hstack([viewing.origin[rows], direction]), rows, ORIGIN + DIRECTION)
    samples = samples.assign(time=time[rows], error=error[rows], window=window)
    lasts = samples.groupby("window").time.transform
    samples = samples[lasts("last") - lasts("first") > settings.duration]
    samples["fixation"] = pd.factorize(samples.window)[0]
    dropped[Fate.NO_FIXATION] = len(rows) - len(samples)

    groups = samples.groupby("fixation")
    start = groups.time.first()
    table = pd.DataFrame(
        {"start": start, "duration": groups.time.last() - start, "samples": groups.size()}
    ).join(groups[["error", *ORIGIN, *DIRECTION]].mean())
    table[DIRECTION] /= np.linalg.norm(table[DIRECTION], axis=1, keepdims=True)
    return Fixations(table, _rays(viewing, table, samples.fixation), dropped)


def _require_clock(viewing: Viewing, time: np.ndarray) -> None:
    steps = np.diff(time)
    if viewing.dummy or not steps.any():
        return
    where = f"{viewing.log}: in the viewing of {viewing.stimulus or 'the cloud'}"
    if steps.min() < 0:
        raise InputError(f"{where}, time runs backwards. Put each recording in a log of its own.")
    usual = np.median(steps[steps > 0])
    if not SAMPLE_INTERVALS[0] <= usual <= SAMPLE_INTERVALS[1]:
        raise InputError(f"{where}, samples lie {usual:g} ms apart. Give times in milliseconds.")


def _rays(viewing: Viewing, table: pd.DataFrame, fixation: pd.Series) -> pd.DataFrame:
    count = len(viewing.time)
    showing = np.cumsum(viewing.frame != np.roll(viewing.frame, 1))
    spans = pd.DataFrame({"fixation": fixation, "showing": showing[fixation.index]})
    groups = spans.reset_index(names="row").groupby(["fixation", "showing"], as_index=False)
    rays = groups.agg(row=("row", "first"), samples=("row", "size"))
    row, own = rays.pop("row").to_numpy(), table.loc[rays.fixation]
    yaw = np.radians(np.broadcast_to(viewing.yaw, count)[row])
    position = np.broadcast_to(viewing.position, (count, 3))[row]
    rays["frame"], rays["error"] = viewing.frame[row], own.error.to_numpy()
    rays[ORIGIN] = _turned_back(own[ORIGIN].to_numpy() - position, yaw)
    rays[DIRECTION] = _turned_back(own[DIRECTION].to_numpy(), yaw)
    return rays


def _turned_back(vectors: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """Undo the cloud's rotation: turning one ray is cheaper than turning a million points."""
    x, y, z = vectors.T
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.column_stack([x * cos - z * sin, y, x * sin + z * cos])


@kernel
def _windows(
    time: np.ndarray, direction: np.ndarray, lowest_cosine: float, max_gap: float
) -> np.ndarray:
    """Each sample's window, named by its first sample. One that strays from any member ends it."""
    window = np.zeros(len(time), np.int64)
    for i in range(1, len(time)):
        x, y, z = direction[i, 0], direction[i, 1], direction[i, 2]
        strays = 0
        for j in range(window[i - 1], i):
            cosine = x * direction[j, 0] + y * direction[j, 1] + z * direction[j, 2]
            strays += cosine < lowest_cosine
        window[i] = i if strays or time[i] - time[i - 1] > max_gap else window[i - 1]
    return window
