"""The choices in gaze processing. Defaults are the thesis's (§4.1.4) or its authors' program's."""

import math
from dataclasses import dataclass, fields

from pcqa.errors import InputError


@dataclass(frozen=True)
class FixationSettings:
    """From gaze samples to fixations."""

    onset: float = 400.0
    """Milliseconds to ignore after a stimulus appears."""
    dispersion: float = 3.0
    """The largest angle between two samples of a fixation, in degrees."""
    duration: float = 100.0
    """A fixation lasts longer than this many milliseconds."""
    max_gap: float = 100.0
    """A longer pause between usable samples ends a fixation, in milliseconds."""
    error: float = 0.5
    """The tracker's angular error where none was measured, in degrees."""
    max_error: float = 7.5
    """Samples with a larger angular error are dropped, in degrees."""
    drop_outside_markers: bool = False
    """Drop gaze that points outside an error profile's markers."""

    def __post_init__(self) -> None:
        for field in fields(self):
            _require_between(field.name, getattr(self, field.name), 0, math.inf)
        _require_between("max_error", self.max_error, 0, 45)


@dataclass(frozen=True)
class MapSettings:
    """From fixations to saliency maps."""

    depth: float = 0.05
    """How far behind the front surface a point still counts as seen, in metres."""
    point_size: float | None = None
    """The displayed point size in metres. Default: the mean distance to 10 nearest neighbours."""
    eps: float | None = None
    """DBSCAN's radius in metres. Default: the knee of each frame's k-distance graph."""
    min_points: int | None = None
    """DBSCAN's fewest neighbours; 1 turns it off. Default: from the point size, by eq. 4.1."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if getattr(self, field.name) is not None:
                low = 1 if field.name == "min_points" else 1e-9
                _require_between(field.name, getattr(self, field.name), low, 1e9)


@dataclass(frozen=True)
class Placement:
    """How the files' coordinates became metres in the viewers' room, before any rotation."""

    scale: float | None = None
    """Metres per unit of the clouds. Default: they are in metres."""
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Metres added to the scaled coordinates."""
    mirror_x: bool = False
    """Negate x first, as some importers do for a left-handed engine."""

    def __post_init__(self) -> None:
        if self.scale is not None:
            _require_between("scale", self.scale, 1e-12, 1e12)


def _require_between(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        option = name.replace("_", "-")
        raise InputError(f"--{option} is {value:g}. Give a value from {low:g} to {high:g}.")
