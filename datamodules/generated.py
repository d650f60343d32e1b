"""Writing a model-labelled dataset: degraded versions of references, in `custom`'s layout."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pcqa.cloud.io import write
from pcqa.cloud.point_cloud import PointCloud
from pcqa.progress import track
from pcqa.tables import read_table, write_csv

LABELS_FILE = "labels.csv"
COLUMNS = ["name", "mos", "content", "distortion", "reference", "labels"]
Version = tuple[str, str, PointCloud]  # name suffix, distortion class, degraded cloud


class Source(NamedTuple):
    name: str
    content: str  # references made from one original share it, and so stay in one fold
    make: Callable[[], PointCloud]


def write_dataset(
    root: Path,
    sources: Sequence[Source],
    degrade: Callable[[PointCloud, int], Sequence[Version]],
    label: Callable[[PointCloud, Sequence[PointCloud]], Sequence[float]],
) -> None:
    """`degrade` takes a reference and its number, and must be seeded by it.

    The labels are written last and mark the dataset complete; an interrupted call carries on.
    """
    parts = [root / f".{source.name}.csv" for source in sources]
    for number, source in enumerate(track(sources, "Generating data")):
        if parts[number].exists():
            continue
        reference = source.make()
        versions = degrade(reference, number)
        scores = label(reference, [cloud for _, _, cloud in versions])
        clouds, rows = {source.name: reference}, []
        for (suffix, distortion, cloud), mos in zip(versions, scores, strict=True):
            name = f"{source.name}_{suffix}"
            clouds[name] = cloud
            rows.append(
                (name, round(mos, 4), source.content, distortion, source.name, "model-labelled")
            )
        for name, cloud in clouds.items():
            if not (root / f"{name}.ply").exists():
                write(root / f"{name}.ply", cloud)
        write_csv(parts[number], pd.DataFrame(rows, columns=COLUMNS))
    write_csv(root / LABELS_FILE, pd.concat(read_table(part) for part in parts))
    for part in parts:
        part.unlink()
