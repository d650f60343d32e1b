"""Time and memory of gaze processing on generated frames: `python -m benchmarks.attention`."""

import tempfile
import timeit
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
import pandas as pd

import pcqa
from benchmarks.timing import alone, describe_hardware, time_warm
from pcqa.attention.cone import cast_cone
from pcqa.attention.dbscan import find_noise, min_points_for, point_size_of
from pcqa.attention.fusion import fuse_frame
from pcqa.attention.logs import DIRECTION, ORIGIN
from pcqa.attention.settings import MapSettings
from pcqa.attention.study import map_study
from pcqa_cli.output import print_table

BODY = np.array([0.25, 0.9, 0.2])  # half-axes in metres
VIEWERS, LOOPS, DISTANCE = 20, 3, 1.5  # as in QAVA-DPC
SAMPLES_PER_FRAME, SAMPLE_TIME, SETTLING = 4, 8, 50  # at 125 Hz; settling fills the first 400 ms
FRAMES_PER_FIXATION = 10


def body(count: int) -> np.ndarray:
    """A person-sized ellipsoid in random order, which is the worst for the processor's cache."""
    points = np.random.default_rng(0).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True) * BODY


def rays(count: int, error: float) -> pd.DataFrame:
    """Looks at all heights of the body from all around it."""
    rng = np.random.default_rng(1)
    angle = rng.uniform(0, 2 * np.pi, count)
    eyes = np.column_stack([DISTANCE * np.sin(angle), 0.5 + 0 * angle, DISTANCE * np.cos(angle)])
    aims = rng.uniform(-0.6, 0.6, (count, 3)) * BODY
    table = pd.DataFrame(np.hstack([eyes, aims - eyes]), columns=ORIGIN + DIRECTION)
    return table.assign(viewer=table.index % VIEWERS, showing=table.index, error=error)


def one_fixation(count: int, error: float) -> dict[str, Any]:
    points, ray = body(count), rays(1, error)
    arguments = (
        points,
        ray[ORIGIN].values[0],
        ray[DIRECTION].values[0],
        error,
        point_size_of(points),
    )
    salient = len(cast_cone(*arguments).indices)
    return {"salient": salient, "seconds": time_warm(lambda: cast_cone(*arguments), 25)}


def fusion(count: int, error: float, eps: float | None) -> dict[str, Any]:
    points, looks = body(count), rays(VIEWERS * LOOPS, error)
    settings = MapSettings(point_size=point_size_of(points), eps=eps)
    salient = int(np.count_nonzero(fuse_frame(points, looks, settings).saliency))
    return {"salient": salient, "seconds": time_warm(lambda: fuse_frame(points, looks, settings))}


def dbscan(count: int, eps: float | None) -> dict[str, Any]:
    points = body(count)
    min_points = min_points_for(point_size_of(points))
    return {"salient": count, "seconds": time_warm(lambda: find_noise(points, min_points, eps))}


def write_study(folder: Path, count: int, frames: int) -> None:
    pcqa.write(folder / "body.ply", pcqa.PointCloud(body(count).astype(np.float32)))
    (folder / "frames").mkdir()
    for frame in range(frames):
        (folder / "frames" / f"body_{frame:04}.ply").hardlink_to(folder / "body.ply")
    shown = np.repeat(np.arange(frames), SAMPLES_PER_FRAME)
    shown = np.concatenate([np.zeros(SETTLING, int), np.tile(shown, LOOPS)])
    step = np.arange(len(shown))
    fixation = step // (SAMPLES_PER_FRAME * FRAMES_PER_FIXATION)
    looks = rays(VIEWERS * (fixation[-1] + 1), error=1.0)
    logs = [
        own.iloc[fixation].assign(frame=shown, time_ms=SAMPLE_TIME * step)
        for _, own in looks.groupby("viewer")
    ]
    (folder / "logs").mkdir()
    for viewer, log in enumerate(logs):
        log.to_csv(folder / "logs" / f"{viewer}.csv", index=False)


def study(folder: Path) -> dict[str, Any]:
    work = folder / "logs", folder / "frames", folder / "maps"
    return {"seconds": timeit.timeit(lambda: map_study(*work), number=1)}


def main(points: int = 1_000_000, frames: int = 300) -> None:
    """Targets: a fixation in 10 ms; fusion with DBSCAN in 1 s and 1 GB; memory level over frames.

    Args:
        points: In each frame.
        frames: In the long sequence.
    """
    cases: dict[str, tuple[Any, ...]] = {
        "one fixation, 1° error": (one_fixation, points, 1.0),
        "one fixation, 3° error": (one_fixation, points, 3.0),
        "fusion of 60 rays and DBSCAN, 1° error": (fusion, points, 1.0, None),
        "fusion of 60 rays and DBSCAN, 3° error, eps 0.12 m": (fusion, points, 3.0, 0.12),
        "DBSCAN, every point salient": (dbscan, points, None),
        "DBSCAN, every point salient, eps 0.12 m": (dbscan, points, 0.12),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, count in (("warm-up", 3), ("3 frames", 3), (f"{frames} frames", frames)):
            folder = Path(scratch) / str(len(cases))
            alone(write_study, folder, points, count)
            cases[name] = study, folder
        alone(*cases.pop("warm-up"))  # compiling would count as memory
        print_table([{"case": name} | alone(*case) for name, case in cases.items()])
    print(describe_hardware())


if __name__ == "__main__":
    cyclopts.run(main)
