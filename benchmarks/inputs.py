"""Generated pairs of clouds, ordinary and awkward. None was used in tuning."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import pcqa

MILLION = 1_000_000
Shape = Callable[[np.random.Generator], np.ndarray]


def torus(rng: np.random.Generator, count: int) -> np.ndarray:
    """In random order, which is the worst for the processor's cache; 1,000 units across."""
    around, across = rng.uniform(0, 2 * np.pi, (2, count))
    radius = 380 + 120 * np.cos(across)
    return np.stack(
        [500 + radius * np.cos(around), 500 + radius * np.sin(around), 120 + 120 * np.sin(across)],
        1,
    )


def voxels(rng: np.random.Generator) -> np.ndarray:
    keys = np.unique(
        np.rint(torus(rng, 4 * MILLION) * 0.67).astype(np.int64) @ [1 << 20, 1 << 10, 1]
    )
    return np.stack([keys >> 20, keys >> 10 & 1023, keys & 1023], axis=1)[:MILLION].astype(float)


def scan(rng: np.random.Generator) -> np.ndarray:
    """The ground as a lidar sees it: 2,500 times denser at its foot than at its rim."""
    distance, angle = 10 * 50 ** rng.random(MILLION), rng.uniform(0, 2 * np.pi, MILLION)
    x, y = distance * np.cos(angle), distance * np.sin(angle)
    return np.stack([500 + x, 500 + y, 60 + 60 * np.sin(x / 90) * np.cos(y / 70)], axis=1)


SHAPES: dict[str, Shape] = {
    "10k": lambda rng: torus(rng, 10_000),
    "1M": lambda rng: torus(rng, MILLION),
    "10M": lambda rng: torus(rng, 10 * MILLION),
    "voxels": voxels,
    "ASCII": lambda rng: torus(rng, MILLION),
    "uneven": scan,
    "outliers": lambda rng: np.vstack([torus(rng, MILLION - 20), rng.uniform(-1e6, 1e6, (20, 3))]),
    "duplicates": lambda rng: torus(rng, 20_000)[(20_000 * rng.random(MILLION) ** 8).astype(int)],
    "far apart": lambda rng: torus(rng, MILLION),
}


def write_pair(folder: Path, name: str) -> tuple[Path, Path]:
    """The reference and a noisy version of it. Files that are already there are kept."""
    paths = folder / f"{name}.ply", folder / f"{name} distorted.ply"
    if paths[1].exists():
        return paths
    rng = np.random.default_rng(0)
    points = SHAPES[name](rng)
    colors = 0.5 + 0.35 * np.sin(points / [23, 41, 11])
    moved = points if name == "duplicates" else points + rng.normal(0, 0.4, points.shape)
    moved = np.rint(moved) if name == "voxels" else moved + 20_000 * (name == "far apart")
    noisy = np.clip(colors + rng.normal(0, 0.02, colors.shape), 0, 1)
    for path, (xyz, rgb) in zip(paths, ((points, colors), (moved, noisy)), strict=True):
        path.unlink(missing_ok=True)
        (write_ascii if name == "ASCII" else pcqa.write)(
            path, pcqa.PointCloud(xyz.astype(np.float32), rgb)
        )
    return paths


def write_ascii(path: Path, cloud: pcqa.PointCloud) -> None:
    properties = [f"float {axis}" for axis in "xyz"] + [
        f"uchar {c}" for c in ("red", "green", "blue")
    ]
    header = ["ply", "format ascii 1.0", f"element vertex {len(cloud)}"]
    path.write_text("\n".join([*header, *(f"property {p}" for p in properties), "end_header\n"]))
    table = pd.concat(
        [pd.DataFrame(cloud.points.astype(np.float32)), pd.DataFrame(cloud.colors)], axis=1
    )
    table.to_csv(path, sep=" ", header=False, index=False, mode="a")
