"""What the shipped model sees of PointPCA+'s features, in fitting and in scoring alike.

Each term is free of the clouds' unit, 0 for an identical pair and larger for a worse one. Features
are numbered from 1. Left out are those that carry a unit (32, and 13–24 but for one ratio), jump
when equidistant neighbours change places (7–9, 28–30), rest on the direction of an axis within the
surface (35, 38, 39) or repeat the colour variances (10–12).
"""

import numpy as np

FEATURES = 40
FLOOR = 0.05  # keeps the error of a similarity of 0 finite
SHAPES = (25, 26, 27, 31, 33, 34, 36, 37)
TERMS = ("e1 + e2 + e3", "(6 e4 + e5 + e6) / 8", *(f"e{n}" for n in SHAPES), "f40", "f22 / f19")


def error_terms(features: np.ndarray) -> np.ndarray:
    """The `TERMS` [S, 12] of `features` [S, 40] computed with the distorted cloud as A."""
    # A similarity that no patch defines, as between two crossed lines, counts as none.
    f = dict(enumerate(np.nan_to_num(features).T, start=1))
    e = {n: -np.log(FLOOR + (1 - FLOOR) * f[n]) for n in (1, 2, 3, 4, 5, 6, *SHAPES)}
    # The channels are pooled beforehand, the variances with MPEG's weights. The rated distortions
    # damage all three at once, so a free fit leans on chroma and overlooks noise in luma alone.
    colors = e[1] + e[2] + e[3], (6 * e[4] + e[5] + e[6]) / 8
    offset = f[22] / np.maximum(f[19], np.finfo(float).tiny)  # of the centroids, in local lengths
    return np.column_stack([*colors, *(e[n] for n in SHAPES), f[40], offset]).clip(0)
