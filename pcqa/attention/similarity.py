"""How alike two saliency maps of one cloud are: PCC and the adapted EMD (eq. 4.3–4.7)."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from pcqa.attention.maps import read_saliency
from pcqa.attention.measures import spread
from pcqa.attention.scene import frame_files, map_files, placed_points
from pcqa.attention.settings import Placement
from pcqa.cloud.io import read
from pcqa.errors import InputError
from pcqa.progress import track

BINS = 30
BALANCE = 0.5  # λ of eq. 4.7: the weight of saliency against position


@dataclass(frozen=True)
class Similarity:
    """An undefined figure is NaN: all three if a map is empty, and PCC if one is constant."""

    pcc: float
    emd: float
    emd_similarity: float  # 1 − EMD / the cost of moving everything from first bin to last, 0–1


class Signature(NamedTuple):
    """A map's nonempty histogram bins (eq. 4.4)."""

    levels: np.ndarray  # [M], the middle of each bin
    centroids: np.ndarray  # [M, 3]
    counts: np.ndarray  # [M], points


def compare_maps(points: np.ndarray, first: np.ndarray, second: np.ndarray) -> Similarity:
    """Compare two maps [N] of `points` [N, 3] in metres, where either is salient."""
    if not first.shape == second.shape == (len(points),):
        raise InputError(
            f"Maps of shape {first.shape} and {second.shape} do not both fit {len(points):,} "
            "points. Compare maps of the same cloud."
        )
    if not (first.any() and second.any()):
        return Similarity(math.nan, math.nan, math.nan)
    either = np.flatnonzero((first > 0) | (second > 0))
    points, first, second = points.take(either, axis=0), first[either], second[either]
    pcc = float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else math.nan

    p, q = _signature(points, first), _signature(points, second)
    ground = BALANCE * abs(p.levels[:, None] - q.levels)  # eq. 4.7, [M, M']
    ground += (1 - BALANCE) * cdist(p.centroids, q.centroids)
    emd = _least_work(p.counts, q.counts, ground) / len(points)  # eq. 4.5
    largest = max(ground[0, -1], ground[-1, 0])
    return Similarity(pcc, emd, max(1 - emd / largest, 0.0) if largest else float(emd == 0))


def compare_sequences(
    frames: Path | str, first: Path | str, second: Path | str, scale: float | None = None
) -> pd.DataFrame:
    """By frame, the `Similarity` of two folders of maps, and each map's VoI and spread.

    `scale` is the metres per unit of the frames. Single files do for a still cloud.
    """
    files = frame_files(Path(frames))
    jobs = zip(files, map_files(Path(first), files), map_files(Path(second), files), strict=True)
    rows = []
    for file, *paths in track(jobs, "Comparing maps", len(files)):
        points = placed_points(read(file), Placement(scale))
        maps = [read_saliency(path, len(points)) for path in paths]
        row = {"frame": file.stem, **asdict(compare_maps(points, *maps))}
        for which, saliency in zip(("first", "second"), maps, strict=True):
            salient = points.compress(saliency > 0, axis=0)
            row |= {f"{which}_voi": len(salient), f"{which}_spread": spread(salient)}
        rows.append(row)
    return pd.DataFrame(rows)


def _signature(points: np.ndarray, saliency: np.ndarray) -> Signature:
    bins = np.minimum((saliency.astype(float) / saliency.max() * BINS).astype(int), BINS - 1)
    counts = np.bincount(bins)
    used = np.flatnonzero(counts)
    sums = np.column_stack([np.bincount(bins, axis)[used] for axis in points.T])
    return Signature((used + 0.5) / BINS, sums / counts[used, None], counts[used])


def _least_work(supply: np.ndarray, demand: np.ndarray, ground: np.ndarray) -> float:
    """Eq. 4.6 at the best flow. Both maps count the same points, so every one of them moves."""
    m, n = ground.shape
    leaving = sparse.kron(sparse.eye(m), np.ones((1, n)))
    arriving = sparse.kron(np.ones((1, m)), sparse.eye(n))
    totals = np.concatenate([supply, demand])
    return float(linprog(ground.ravel(), A_eq=sparse.vstack([leaving, arriving]), b_eq=totals).fun)
