"""What a metric returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pcqa.cloud.point_cloud import PointCloud
from pcqa.metrics.pooling import Weighting


class ErrorMap(NamedTuple):
    cloud: PointCloud  # the points that were visited, which may be a merged form
    values: np.ndarray  # [N]; 0 where the clouds agree, NaN where undefined
    label: str  # the quantity, for the colour bar


@dataclass(frozen=True)
class Result:
    """One metric's findings on one pair, under one weighting.

    Attributes:
        scores: a value for each of the metric's keys in the registry.
        details: components and settings; anything that JSON can hold.
        features: [F], what a learned metric's regressor is fitted to.
        errors: per-point errors, by the cloud that carries them: "reference" or "distorted".
    """

    scores: dict[str, Any]
    details: dict[str, Any] = field(default_factory=dict)
    features: np.ndarray | None = None
    errors: dict[str, ErrorMap] = field(default_factory=dict)


Scorer = Callable[[Weighting], Result]
"""The cheap last step of a metric, which pools what the costly one has measured."""
