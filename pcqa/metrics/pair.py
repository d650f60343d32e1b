"""A reference and one distorted version of it, with the work that their metrics share."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np

from pcqa.geometry.nearest import nearest
from pcqa.jit import thread_count
from pcqa.metrics.cached_cloud import CachedCloud
from pcqa.metrics.memo import Memo, memoised
from pcqa.metrics.pooling import Weighting

R = TypeVar("R")


class Nearest(NamedTuple):
    indices: np.ndarray  # int32 [N], into the other cloud
    squared: np.ndarray  # float64 [N], squared distances


@dataclass(frozen=True, eq=False)
class Pair:
    """What a metric is given.

    Attributes:
        peak: the signal peak of geometry PSNRs, in the clouds' unit.
        wants_features: whether a learned metric's features will be read, in case they cost extra.
    """

    reference: CachedCloud
    distorted: CachedCloud
    peak: float = 1.0
    wants_features: bool = False
    memo: Memo = field(default_factory=Memo, init=False, repr=False)

    @property
    def weightings(self) -> tuple[Weighting, ...]:
        """Those that will be asked for, for metrics that pool as they go."""
        return (Weighting.NONE,) if self.reference.saliency is None else tuple(Weighting)

    def both(self, function: Callable[[CachedCloud], R]) -> tuple[R, R]:
        """`function` of the reference and of the distorted cloud, run side by side."""
        if thread_count() == 1:
            return function(self.reference), function(self.distorted)
        with ThreadPoolExecutor(1) as pool:  # not map_threads: each side may use all threads
            first = pool.submit(function, self.reference)
            second = function(self.distorted)
            return first.result(), second

    @memoised
    def swapped(self) -> "Pair":
        """The same clouds in each other's roles: the second direction of a symmetric metric."""
        return replace(self, reference=self.distorted, distorted=self.reference)

    @memoised
    def merged(self) -> "Pair":
        """Both clouds sorted and without duplicates; see `CachedCloud.merged`."""
        reference, distorted = self.both(CachedCloud.merged)
        return replace(self, reference=reference, distorted=distorted)

    @memoised
    def nearest(self) -> Nearest:
        """Each reference point's nearest distorted point; among equals, the lowest index."""
        reference, distorted = self.both(CachedCloud.tree)
        indices, squared = nearest(distorted, reference, 1)
        return Nearest(indices[:, 0], squared[:, 0])
