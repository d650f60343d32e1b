"""The distance between luma histograms (Viola, Subramanyam and Cesar, QoMEX 2020)."""

import numpy as np

from pcqa.metrics.cached_cloud import CachedCloud
from pcqa.metrics.memo import memoised
from pcqa.metrics.pair import Pair
from pcqa.metrics.pooling import Weighting
from pcqa.metrics.result import Result, Scorer


def hist_y(pair: Pair) -> Scorer:
    pair.both(CachedCloud.ycbcr)

    def score(weighting: Weighting) -> Result:
        gaps = _histograms(pair.reference, weighting) - _histograms(pair.distorted, weighting)
        y, u, v = np.linalg.norm(gaps, axis=1).tolist()
        return Result({"hist_y": y}, {"y": y, "u": u, "v": v})

    return score


@memoised
def _histograms(cloud: CachedCloud, weighting: Weighting) -> np.ndarray:
    """[3, 256]: the share of the points' weight at each level of Y, U and V."""
    weights = cloud.weights(weighting)
    totals = np.array([np.bincount(channel, weights, 256) for channel in cloud.ycbcr().T])
    with np.errstate(invalid="ignore"):
        return totals / totals.sum(axis=1, keepdims=True)
