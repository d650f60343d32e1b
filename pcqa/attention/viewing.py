"""What every gaze reader returns, and what can become of a sample."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np


class Fate(StrEnum):
    """Why a sample was dropped, in the order of the steps, or that it was kept."""

    DUMMY = "dummy stimulus"
    NOTHING_SHOWN = "nothing shown"
    ONSET = "just after onset"
    INVALID = "invalid"
    NO_MARKERS = "error profile failed"
    OUTSIDE_MARKERS = "outside the markers"
    LARGE_ERROR = "error too large"
    NO_FIXATION = "in no fixation"
    MISSED = "missed the cloud"
    NOISE = "DBSCAN noise"
    KEPT = "kept"


@dataclass(frozen=True)
class Viewing:
    """One viewer watching one stimulus once, in S samples. Lengths are metres, and y is up.

    The cloud is turned by `yaw` about y, which takes +z towards +x, then moved to `position`.
    """

    log: Path
    viewer: str
    stimulus: str  # "" if the log does not name it
    time: np.ndarray  # [S], milliseconds
    origin: np.ndarray  # [S, 3], of the gaze ray in the room
    direction: np.ndarray  # [S, 3]
    valid: np.ndarray  # bool [S]
    # [S]: text is a file's stem or number, or "" for a still cloud; integers count from 0
    frame: np.ndarray
    yaw: np.ndarray | float = 0.0  # [S], degrees
    position: np.ndarray | float = 0.0  # [S, 3]
    shown: np.ndarray | bool = True  # [S], whether the stimulus was on display
    dummy: bool = False
    error: np.ndarray | float = np.nan  # [S], degrees, NaN if not measured
    outside_markers: np.ndarray | bool = False  # [S]
    failed_profile: bool = False
