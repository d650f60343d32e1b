"""Moving scores between rating scales."""

from collections.abc import Sequence
from typing import Any


def rescale(scores: Any, source: Sequence[float], target: Sequence[float]) -> Any:
    """Map numbers, arrays or tensors linearly from one (lowest, highest) to another."""
    return (scores - source[0]) * ((target[1] - target[0]) / (source[1] - source[0])) + target[0]
