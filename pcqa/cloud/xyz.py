"""Clouds as plain text: XYZ, PTS and their kin. A line holds x y z and perhaps more."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from pcqa.cloud.point_cloud import PointCloud
from pcqa.cloud.records import (
    COLOR,
    NORMAL,
    POINT,
    cloud_from,
    count_lines,
    parse_rows,
    require_count,
    require_held,
)
from pcqa.errors import InputError

_COMMENT = re.compile(r"//|#(?!N/A|\S+!)")  # but not a spreadsheet's error, such as #DIV/0!
_NUMBER = re.compile(r"(?i)[+-]?(?:\.?\d[\d.e+-]*|nan|inf)")


def read_xyz(path: Path) -> PointCloud:
    """Columns are named by a heading such as `//X Y Z R G B`, or else told by their values."""
    require_count(count_lines(path), path)
    counts: list[int] = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = _without_counts(file, counts)
        heading = ""
        for first in lines:
            if _is_data(first):
                break
            heading = first
        else:
            raise InputError(f"{path}: holds no points. Give a line of x y z for each, in UTF-8.")
        comma = "." if re.search(r";|\d\s+[\d+-]", first) else " "  # a decimal mark or a separator
        data = (line for line in chain([first], lines) if not _COMMENT.match(line))
        spaced = (line.replace(",", comma).replace(";", " ").replace('"', " ") for line in data)
        rows = parse_rows(spaced, float, path)
    require_held(len(rows), sum(counts), "points", path)
    names = _heading_names(heading)
    if set(POINT) <= set(names):
        if len(names) == rows.shape[1]:
            return cloud_from(dict(zip(names, rows.T, strict=True)), path)
        if rows.shape[1] > len(POINT):
            raise InputError(
                f"{path}: has {rows.shape[1]} columns, but its heading names {len(names)}. Give "
                "each column one word, such as: x y z red green blue intensity"
            )
    return cloud_from(_name_columns(rows, path), path)


def _heading_names(heading: str) -> list[str]:
    """One for each column, without a lead such as `# Columns:`, units in brackets or quotes."""
    bare = re.sub(r'^[/#]*([\w ]*:)?|\(.*?\)|\[.*?\]|"', "", heading.lower()).strip(" ")
    cells = re.split(r"[,;\t]", bare.rstrip(",; "))
    return [cell.strip() for cell in cells] if len(cells) > 1 else bare.split()


def _without_counts(lines: Iterable[str], counts: list[int]) -> Iterator[str]:
    """The lines that say something. PTS starts each scan with its size, which goes to `counts`."""
    for line in map(str.strip, lines):
        if line.isdecimal() and len(line) < 20:
            counts.append(int(line))
        elif line:
            yield line


def _is_data(line: str) -> bool:
    """Most of its cells are numbers: a damaged first point must not pass for a heading."""
    cells = re.findall(r'[^\s,;"]+', line)
    numeric = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return 2 * numeric >= len(cells) and not _COMMENT.match(line)


def _name_columns(rows: np.ndarray, path: Path) -> dict[str, np.ndarray]:
    """After x y z, three columns of unit length are normals, and three others are colours."""
    columns = dict(zip(POINT, rows.T, strict=False))
    rest, suffix = rows[:, 3:], path.suffix.lower()
    for start in range(rest.shape[1] - 3, -1, -1) if suffix != ".xyzrgb" else ():
        triple = rest[:, start : start + 3]
        if suffix == ".xyzn" or _are_normals(triple):
            columns |= zip(NORMAL, triple.T, strict=True)
            rest = np.delete(rest, slice(start, start + 3), axis=1)
            break
    if rest.shape[1] == 4:  # with an intensity, which PTS puts first and others may put last
        sides = [side for side in (rest[:, 1:], rest[:, :3]) if _are_bytes(side)]
        rest = rest[:, 1:] if suffix == ".pts" else sides[0] if len(sides) == 1 else rest
    if rest.shape[1] > 3:
        raise InputError(
            f"{path}: it is unclear which of its {rows.shape[1]} columns are colours. Name them in "
            "a first line, such as: x y z red green blue intensity"
        )
    return columns | dict(zip(COLOR, rest.T, strict=True)) if rest.shape[1] == 3 else columns


def _are_normals(triple: np.ndarray) -> bool:
    unit = np.abs(np.hypot.reduce(triple, axis=1) - 1) < 0.02
    unknown = ~triple.any(axis=1) | np.isnan(triple).any(axis=1)
    return bool((unit | unknown).all() and triple.any())


def _are_bytes(values: np.ndarray) -> bool:
    return bool((values == np.floor(values.clip(0, 255))).all())
