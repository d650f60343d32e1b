"""Writing a model-labelled dataset: degraded versions of references, in `custom`'s layout."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from pcqa.cloud.io import write
from pcqa.cloud.point_cloud import PointCloud
from pcqa.progress import track
from pcqa.tables import write_csv

LABELS_FILE = "labels.csv"
Version = tuple[str, str, PointCloud]  # name suffix, distortion class, degraded cloud


def write_dataset(
    root: Path,
    references: Mapping[str, Callable[[], PointCloud]],
    degrade: Callable[[PointCloud, int], Sequence[Version]],
    label: Callable[[PointCloud, Sequence[PointCloud]], Sequence[float]],
) -> None:
    """`degrade` takes a reference and its number, and must be seeded by it.

    The labels are written last and mark the dataset complete; an interrupted call carries on.
    """
    rows = []
    for number, content in enumerate(track(list(references), "Generating data")):
        reference = references[content]()
        versions = degrade(reference, number)
        scores = label(reference, [cloud for _, _, cloud in versions])
        clouds = {content: reference}
        for (suffix, distortion, cloud), mos in zip(versions, scores, strict=True):
            name = f"{content}_{suffix}"
            clouds[name] = cloud
            rows.append((name, round(mos, 4), content, distortion, content, "model-labelled"))
        for name, cloud in clouds.items():
            if not (root / f"{name}.ply").exists():
                write(root / f"{name}.ply", cloud)
    columns = ["name", "mos", "content", "distortion", "reference", "labels"]
    write_csv(root / LABELS_FILE, pd.DataFrame(rows, columns=columns))
