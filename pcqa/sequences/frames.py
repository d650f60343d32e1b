"""Finding a folder's frames, and matching two folders by frame number."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise
from pathlib import Path

from pcqa.cloud.io import cloud_files
from pcqa.errors import InputError

Frames = dict[int, Path]  # by increasing frame number
RUNS_SHOWN = 5


def find_frames(folder: Path | str, select: range | None = None, offset: int = 0) -> Frames:
    """The folder's clouds by frame number, which is the number in their name plus `offset`.

    The numbers must be evenly spaced. With `select`, exactly those frames are returned.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder. A sequence is a folder of numbered clouds.")
    files = cloud_files([folder])
    found: Frames = {}
    for number, file in sorted(zip(_frame_numbers(files), files, strict=True)):
        if found.setdefault(number + offset, file) != file:
            raise InputError(
                f"{folder}: {found[number + offset].name} and {file.name} are both frame {number}. "
                "Keep one sequence in each folder, and one file for each frame."
            )
    if select is None:
        _require_even_steps(folder, list(found))
        return found
    present = [number for number in found if number in select]
    if not present or len(present) < len(select):
        raise InputError(
            f"{folder}: holds frames {describe(found)}, so not all of {select.start} to "
            f"{select.stop - 1}. Choose others with --frames."
        )
    return {number: found[number] for number in present}


def require_same_frames(reference: Frames, distorted: Frames) -> None:
    if reference.keys() == distorted.keys():
        return
    shift = min(reference) - min(distorted)
    if [number + shift for number in distorted] == list(reference):
        remedy = f"If only the numbering differs, add {shift} to --frame-offset (0 by default)."
    else:
        remedy = "Add the missing files, or choose frames that both have with --frames."
    raise InputError(
        f"{distorted[min(distorted)].parent}: holds frames {describe(distorted)}, but the "
        f"reference {reference[min(reference)].parent} holds {describe(reference)}. {remedy}"
    )


def parse_frames(text: str) -> range:
    """Read FIRST-LAST or FIRST-LAST:STEP, both ends included.

    >>> list(parse_frames("10-16:3"))
    [10, 13, 16]
    """
    match = re.fullmatch(r"(\d{1,18})-(\d{1,18})(?::([1-9]\d{0,17}))?", text.strip())
    if not match or int(match[1]) > int(match[2]):
        raise InputError(f"--frames is {text!r}. Give FIRST-LAST or FIRST-LAST:STEP, as in 1-300.")
    return range(int(match[1]), int(match[2]) + 1, int(match[3] or 1))


def describe(numbers: Iterable[int]) -> str:
    """Increasing numbers as runs.

    >>> describe([1, 2, 3, 7])
    '1-3, 7'
    """
    runs = []
    for _, run in groupby(enumerate(numbers), lambda item: item[1] - item[0]):
        first, *rest = (number for _, number in run)
        runs.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ", ".join(runs if len(runs) <= RUNS_SHOWN else [*runs[: RUNS_SHOWN - 1], "…", runs[-1]])


def _frame_numbers(files: list[Path]) -> list[int]:
    """Of the numbers in each name, the last that varies: 1051 in `longdress_vox10_1051_r3`."""
    backwards = [[int(run) for run in re.findall(r"\d+", file.stem)[::-1]] for file in files]
    for file, numbers in zip(files, backwards, strict=True):
        if not numbers:
            raise InputError(f"{file}: has no frame number in its name. Rename it or move it away.")
    columns = list(zip(*backwards, strict=False))
    return list(next((column for column in columns if len(set(column)) > 1), columns[0]))


def _require_even_steps(folder: Path, numbers: list[int]) -> None:
    step = min((after - before for before, after in pairwise(numbers)), default=1)
    for before, after in pairwise(numbers):
        if after - before != step:
            raise InputError(
                f"{folder}: has a gap between frames {before} and {after}; it holds "
                f"{describe(numbers)}. Add the missing files, or leave out those past the gap."
            )
