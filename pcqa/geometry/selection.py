"""Choosing and ordering the k nearest of a few hundred candidates, without a heap."""

from typing import NamedTuple

import numpy as np

from pcqa.geometry.candidates import count_within, pick_within
from pcqa.jit import inlined, kernel, signed

LANES = 32  # ranking works on whole groups of this many keys
LAST_KEY = np.iinfo(np.int32).max


class Selection(NamedTuple):
    """One thread's scratch space."""

    picked: np.ndarray  # uint32, positions among the candidates
    keys: np.ndarray  # int32
    ranks: np.ndarray  # int32
    ranked: np.ndarray  # uint32, the result: positions, nearest first
    index_bits: int  # enough for any index of the searched cloud


@kernel
def new_selection(k: int, index_bits: int) -> Selection:
    size = _most(k) + LANES
    picked, ranked = np.empty(size, np.uint32), np.empty(size, np.uint32)
    return Selection(picked, np.empty(size, np.int32), np.empty(size, np.int32), ranked, index_bits)


@inlined
def select(
    squared: np.ndarray,
    indices: np.ndarray,
    count: int,
    k: int,
    previous: tuple[float, float],
    reach: float,
    scratch: Selection,
) -> bool:
    """Put the k nearest candidates first in `scratch.ranked`, if k are found within `reach`.

    `previous` holds the last query's squared distances to its first and k-th neighbours. They
    only guide the search.
    """
    nearest, kth = previous
    # Far from the surface all distances are alike, so only a band below the limit is resolved.
    band = 4 * (kth - nearest) if k > 4 else np.inf
    limit = _find_limit(squared, count, k, max(min(kth, reach) - band, 0.0), kth, reach)
    if limit < 0:
        return False
    found = pick_within(squared, count, limit, scratch.picked)
    _rank(squared, indices, found, max(limit - band, 0.0), limit, scratch)
    return True


@inlined
def _most(k: int) -> int:
    return 2 * k + LANES


@inlined
def _find_limit(
    squared: np.ndarray, count: int, k: int, floor: float, guess: float, reach: float
) -> float:
    """A squared distance up to `reach` that holds k to `_most(k)` candidates, or else −1.

    On a surface the count grows with the squared distance, so interpolation settles in a step or
    two, each a vectorised count.
    """
    if count < k:
        return -1.0
    snug = k + 6 + k // 8
    aim = 0.5 * (k + snug)
    low, below, high, above = floor, 0, -1.0, 0
    limit = min(guess * aim / k if k > 4 else reach, reach)
    for attempt in range(16):
        inside = count_within(squared, count, limit)
        if inside >= k:
            high, above = limit, inside
        elif limit == reach:
            return -1.0
        else:
            low, below = limit, inside
        if high < 0:
            limit = min(limit * aim / inside, reach) if inside and limit else reach
        elif above <= snug or (attempt >= 1 and above <= _most(k)):  # ties may allow no snug limit
            return high
        elif attempt < 2:
            limit = low + (high - low) * (aim - below) / (above - below)
        else:
            limit = 0.5 * (low + high)
    return -1.0


@inlined
def _rank(
    squared: np.ndarray,
    indices: np.ndarray,
    found: int,
    floor: float,
    limit: float,
    scratch: Selection,
) -> None:
    """Sort `picked[:found]` by (distance, index) into `ranked`.

    A 31-bit key holds a coarse distance above the index. Counting each key's smaller keys
    vectorises and never branches; insertion then mends the few that the coarse distance misplaced.
    """
    picked, keys, ranks, ranked, index_bits = scratch
    scale = ((1 << (31 - index_bits)) - 1) / (limit - floor) if limit - floor > 1e-290 else 0.0
    for j in range(found):
        keys[j] = (
            signed(max(squared[picked[j]] - floor, 0.0) * scale) << index_bits | indices[picked[j]]
        )
        ranks[j] = 0
    for j in range(found, found + 3):
        keys[j] = LAST_KEY
    padded = (found + LANES - 1) // LANES * LANES
    for j in range(0, found, 4):
        a, b, c, d = keys[j], keys[j + 1], keys[j + 2], keys[j + 3]
        for i in range(padded):
            key = keys[i]
            ranks[i] += (
                np.int32(a < key) + np.int32(b < key) + np.int32(c < key) + np.int32(d < key)
            )
    for j in range(found):
        ranked[np.uint32(ranks[j])] = picked[j]
    largest = 0.0
    for j in range(found):
        moving = ranked[j]
        if squared[moving] >= largest:
            largest = squared[moving]
            continue
        slot = j
        while slot > 0 and squared[ranked[slot - 1]] > squared[moving]:
            ranked[slot] = ranked[slot - 1]
            slot -= 1
        ranked[slot] = moving
