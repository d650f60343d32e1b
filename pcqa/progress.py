"""Progress of long work, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, with a progress bar once they have taken more than a second."""
    yield from tqdm(items, description, total, delay=1, mininterval=0.5, dynamic_ncols=True)
