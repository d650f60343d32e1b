"""Angular similarity of tangent planes (Alexiou and Ebrahimi, ICME 2018)."""

import numpy as np

from pcqa.errors import InputError
from pcqa.metrics.cached_cloud import CachedCloud
from pcqa.metrics.pair import Pair
from pcqa.metrics.result import Scorer
from pcqa.metrics.similarity import angular_similarity, symmetric_similarity, unit_vectors


def angular(pair: Pair, *, pooling: str = "mean", neighbours: int = 30) -> Scorer:
    """Missing normals are estimated from `neighbours` points."""
    if neighbours < 3:
        raise InputError(f"angular needs at least 3 neighbours, not {neighbours}.")
    pair.both(lambda cloud: cloud.normals_or_estimate(neighbours, orient=False))

    def similarity(direction: Pair) -> np.ndarray:
        own = unit_normals(direction.reference, neighbours)
        others = unit_normals(direction.distorted, neighbours)
        return angular_similarity(own, others.take(direction.nearest().indices, axis=0))

    return symmetric_similarity("angular", pair, similarity, pooling)


def unit_normals(cloud: CachedCloud, neighbours: int) -> np.ndarray:
    """float64 [N, 3], of either sign; NaN where the file's normal is zero."""
    normals = unit_vectors(cloud.normals_or_estimate(neighbours, orient=False))
    if np.isnan(normals[:, 0]).all():
        raise InputError(
            f"{cloud.name}: all its normals are zero or undefined. Save it without normals, and "
            "they will be estimated."
        )
    return normals
