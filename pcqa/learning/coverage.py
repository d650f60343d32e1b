"""How much of the reference has a counterpart in the distorted cloud.

Features that loop over the distorted cloud never visit a region that it lacks. This measure does.
It ignores what they see well: a surface that is evenly thinned, coarse or a little displaced.
"""

import numpy as np

from pcqa.geometry.nearest import nearest
from pcqa.geometry.tree import build_tree
from pcqa.metrics.pair import Pair

NEIGHBOURS = 16
PROBES = 4096  # distorted points at which spacing and displacement are measured
TYPICAL = 0.9  # their quantile; stray points must not widen what counts as near
MOST_DISPLACED = 0.01  # of the reference's longest side


def missing_shares(pair: Pair) -> np.ndarray:
    """For each reference point [N] of a merged pair, 0 if it is present and 1 if it is missing.

    The reach is a distorted point's typical distance to its 16th neighbour, plus its typical
    distance from the reference. The share rises from 0 where the nearest distorted point is within
    reach to 1 at twice that distance, so that rounding cannot flip it.
    """
    reference, distorted = pair.reference, pair.distorted
    probes = build_tree(distorted.points[:: -(-len(distorted) // PROBES)])
    spacing, displacement = (
        np.sqrt(np.quantile(nearest(cloud.tree(), probes, k).squared[:, -1], TYPICAL))
        for cloud, k in ((distorted, NEIGHBOURS), (reference, 1))
    )
    reach = spacing + min(displacement, MOST_DISPLACED * reference.longest_side)
    return (np.sqrt(pair.nearest().squared) / reach - 1).clip(0, 1)
