"""Figures saved straight to files, with no display and no global state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from pcqa.errors import InputError
from pcqa.files import atomic_write, require_new

PLOT_SUFFIXES = (".png", ".pdf", ".svg")
STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 130,
    "text.parse_math": False,  # a "$" in a user's file name is not a formula
}


def require_plot_path(path: Path, *, replace: bool = False) -> None:
    """Call it before the long work whose result is to be drawn."""
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(PLOT_SUFFIXES)}.")
    if not replace:
        require_new(path)


@contextmanager
def figure_file(
    path: Path, size: tuple[float, float] = (6.4, 4.4), *, replace: bool = False
) -> Iterator[Figure]:
    """Yield a figure of `size` inches, and save it in the format of the path's suffix."""
    require_plot_path(path, replace=replace)
    with matplotlib.rc_context(STYLE), atomic_write(path, replace=replace) as scratch:
        figure = Figure(size)
        yield figure
        figure.savefig(scratch)
