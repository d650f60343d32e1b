"""One frame's saliency map from all the rays that were cast at it (§4.1.4, steps 3 and 4)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcqa.attention.cone import Footprint, cast_cone
from pcqa.attention.dbscan import find_noise, min_points_for, point_size_of
from pcqa.attention.logs import DIRECTION, ORIGIN
from pcqa.attention.settings import MapSettings
from pcqa.attention.viewing import Fate
from pcqa.jit import map_threads


@dataclass(frozen=True)
class FusedFrame:
    saliency: np.ndarray  # float32 [N], with a maximum of 1 unless nobody looked
    fates: np.ndarray  # [R] for each ray: kept, missed, or noise if its strongest point is
    seen: dict[str, np.ndarray]  # for each viewer who hit the frame, their points that remain
    noise: int  # points that DBSCAN removed
    eps: float


def fuse_frame(
    points: np.ndarray, rays: pd.DataFrame, settings: MapSettings | None = None
) -> FusedFrame:
    """Cast `rays` at `points` [N, 3] in metres, average them (eq. 4.2) and remove the noise.

    `rays` are rows of `Fixations.rays` with a `viewer`. Means are taken within a showing, then over
    a viewer's showings, then over viewers; each counts only those that hit.
    """
    settings = settings or MapSettings()
    size = settings.point_size or point_size_of(points)
    origins, directions = rays[ORIGIN].to_numpy(), rays[DIRECTION].to_numpy()
    errors, showings = rays.error.to_numpy(), rays.showing.to_numpy()
    strongest = np.full(len(rays), -1)

    def viewer_map(own: np.ndarray) -> Footprint | None:
        by_showing: dict[int, list[Footprint]] = {}
        for ray in own:
            hit = cast_cone(
                points, origins[ray], directions[ray], errors[ray], size, settings.depth
            )
            if len(hit.indices):
                strongest[ray] = hit.indices[hit.weights.argmax()]
                by_showing.setdefault(showings[ray], []).append(hit)
        return _mean([_mean(hits) for hits in by_showing.values()]) if by_showing else None

    groups = rays.groupby("viewer", sort=False).indices
    maps = dict(zip(groups, map_threads(viewer_map, groups.values()), strict=True))
    hits = {str(viewer): hit for viewer, hit in maps.items() if hit is not None}
    total = np.zeros(len(points))  # dividing by the viewers would cancel in the normalisation
    for hit in hits.values():
        total[hit.indices] += hit.weights

    salient = np.flatnonzero(total)
    min_points = settings.min_points or min_points_for(size)
    noise, eps = find_noise(points.take(salient, axis=0), min_points, settings.eps)
    total[salient[noise]] = 0
    fates = np.where(total[strongest] > 0, Fate.KEPT, Fate.NOISE)
    return FusedFrame(
        (total / (total.max() or 1)).astype(np.float32),
        np.where(strongest < 0, Fate.MISSED, fates),
        {viewer: hit.indices[total[hit.indices] > 0] for viewer, hit in hits.items()},
        int(noise.sum()),
        eps,
    )


def _mean(footprints: list[Footprint]) -> Footprint:
    if len(footprints) == 1:
        return footprints[0]
    indices, weights = map(np.concatenate, zip(*footprints, strict=True))
    order = indices.argsort(kind="stable")  # merges the sorted runs
    indices, weights = indices[order], weights[order]
    starts = np.flatnonzero(np.diff(indices, prepend=-1))
    return Footprint(indices[starts], np.add.reduceat(weights, starts) / len(footprints))
