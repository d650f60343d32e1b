"""What the readers share: the size limit, rows of numbers, and the meaning of their columns."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError

MAX_POINTS = 200_000_000  # 8 GB in memory, with colours and normals
MAX_HEADER_BYTES = 1 << 20

POINT, COLOR, NORMAL = ("x", "y", "z"), ("red", "green", "blue"), ("nx", "ny", "nz")
_COLOR_NAMES = (COLOR, ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
_NORMAL_NAMES = (NORMAL, ("normal_x", "normal_y", "normal_z"))


def require_count(count: int, path: Path) -> None:
    """Refuse a number of points that is zero or beyond the limit. Call it before allocating."""
    if count < 1:
        raise InputError(f"{path}: holds no points.")
    if count > MAX_POINTS:
        raise InputError(
            f"{path}: {count:,} points are more than the limit of {MAX_POINTS:,}. Split or thin "
            "the cloud."
        )


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: {cause}. Export or download the file again.")


def require_held(held: int, promised: int, unit: str, path: Path) -> None:
    if held < promised:
        raise damaged(
            path, f"is cut short: its header promises {promised:,} {unit}, but it holds {held:,}"
        )


@contextmanager
def library_errors(path: Path, form: str) -> Iterator[None]:
    """Turn whatever another library raises on a bad file into one message."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise damaged(path, f"is cut short or is not {form} ({str(error)[:200]})") from error


def count_lines(path: Path, start: int = 0) -> int:
    """The lines from byte `start` on, however they end."""
    with path.open(encoding="latin-1") as file:
        file.seek(start)
        count, last = 0, "\n"
        while chunk := file.read(1 << 20):
            count, last = count + chunk.count("\n"), chunk[-1]
    return count + (last != "\n")


def parse_rows(source: Path | Iterable[str], dtype: Any, path: Path, **options: Any) -> np.ndarray:
    """`np.loadtxt` on a file or its lines: records [N], or a matrix [N, C] for a plain dtype."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about blank lines
            ndmin = 1 if np.dtype(dtype).names else 2
            return np.loadtxt(source, dtype, None, encoding="latin-1", ndmin=ndmin, **options)  # type: ignore[call-overload]
    except ValueError as error:
        cause = str(error).split(";")[0].rstrip(".")[:200]
        raise damaged(path, f"its points are cut short or damaged ({cause})") from error


def cloud_from(columns: np.ndarray | Mapping[str, np.ndarray], path: Path) -> PointCloud:
    """The cloud in records or columns [N], which are told apart by their lower-case names."""
    names = set(columns.dtype.names or ()) if isinstance(columns, np.ndarray) else set(columns)

    def stack(spellings: Iterable[tuple[str, ...]], dtype: Any = None) -> np.ndarray | None:
        triple = next((triple for triple in spellings if names.issuperset(triple)), None)
        if triple is None:
            return None
        return np.stack([columns[name] for name in triple], axis=1, dtype=dtype, casting="unsafe")

    with np.errstate(invalid="ignore", over="ignore"):  # what is not finite is dealt with below
        points, normals = stack([POINT], np.float64), stack(_NORMAL_NAMES, np.float32)
        colors = stack(_COLOR_NAMES)
    if points is None:
        raise InputError(f"{path}: has no x, y and z, only {', '.join(sorted(names))[:200]}.")
    for name in sorted(names & {"rgb", "rgba"}):
        if colors is None and columns[name].itemsize == 4:  # PCL packs 0xAARRGGBB into any type
            packed = columns[name].view(f"{columns[name].dtype.byteorder}u4")
            colors = np.stack([packed >> shift for shift in (16, 8, 0)], axis=1).astype(np.uint8)
    return assemble(points, colors, normals, path)


def assemble(
    points: np.ndarray, colors: np.ndarray | None, normals: np.ndarray | None, path: Path
) -> PointCloud:
    """A cloud from a file's arrays [N, 3]. Normals that are all zero, or not finite, are none."""
    require_count(len(points), path)
    if normals is not None and not (normals.any() and np.isfinite(normals).all()):
        normals = None
    return PointCloud(points, None if colors is None else _bytes(colors, path), normals, str(path))


def _bytes(colors: np.ndarray, path: Path) -> np.ndarray:
    """No format states its colour range, so the type and the largest value tell it."""
    if colors.itemsize == 1:
        return colors.view(np.uint8)
    low, high = colors.min(), colors.max()
    if low >= 0:
        if colors.dtype.kind == "f" and high < 1.01:  # blending overshoots a little
            return np.rint(colors * 255.0).clip(max=255).astype(np.uint8)
        # Values just beyond one range would be all but black on the next, so they are refused.
        if high < 255.5 and (high >= 16 or (colors % 1 == 0).all()):
            return np.rint(colors).astype(np.uint8)
        if 4096 <= high <= 65535:
            return (colors // 256).astype(np.uint8)  # undoes scaling by 256 and by 257 alike
    raise InputError(
        f"{path}: its colours run from {low:g} to {high:g}. Store them on 0–1, 0–255 or 0–65535."
    )
