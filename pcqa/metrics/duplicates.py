"""Merging the points that share a position, without the cost of sorting the cloud."""

from typing import NamedTuple

import numpy as np

from pcqa.jit import kernel, unsigned

# Odd multipliers with well-mixed bits, one for each axis.
MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)


class Duplicates(NamedTuple):
    kept: np.ndarray  # [M], the first point at each position, in the cloud's order
    copies: np.ndarray  # [N − M], the other points
    targets: np.ndarray  # [N − M], where in `kept` each of those belongs

    def counts(self) -> np.ndarray:
        """The number of points [M] at each position."""
        return np.bincount(self.targets, minlength=len(self.kept)) + 1

    def mean(self, values: np.ndarray) -> np.ndarray:
        """`values` [N, ...] averaged over each position. Integer means are truncated."""
        means = values.take(self.kept, axis=0)
        shared, groups, extra = np.unique(self.targets, return_inverse=True, return_counts=True)
        totals = means[shared].astype(np.float64)
        np.add.at(totals, groups, values[self.copies])
        means[shared] = (totals.T / (extra + 1)).T
        return means


def find_duplicates(points: np.ndarray) -> Duplicates | None:
    """The points of [N, 3] that repeat an earlier one, or None if none does."""
    groups = np.empty(len(points), np.int32)
    table = np.zeros(1 << (2 * len(points)).bit_length(), np.int32)
    kept = np.empty(len(points), np.int32)
    count = _group_positions(points, table, groups, kept)
    if count == len(points):
        return None
    copies = np.flatnonzero(kept.take(groups) != np.arange(len(points), dtype=np.int32))
    return Duplicates(kept[:count], copies, groups[copies])


@kernel
def _group_positions(
    points: np.ndarray, table: np.ndarray, groups: np.ndarray, kept: np.ndarray
) -> int:
    """Number the positions as they appear. `table` is an open hash table of those numbers + 1."""
    mask = unsigned(len(table) - 1)
    for i in range(len(points)):  # apart from the probing, so that its cache misses overlap
        key = unsigned(0)
        for axis in range(3):
            bits = np.float64(points[i, axis] + 0.0).view(np.uint64)  # −0 becomes 0
            key = (key ^ bits ^ bits >> unsigned(32)) * MIXERS[axis]
        groups[i] = key >> unsigned(32) & mask
    count = 0
    for i in range(len(points)):
        slot = unsigned(groups[i])
        while table[slot]:
            j = kept[table[slot] - 1]
            if (
                points[j, 0] == points[i, 0]
                and points[j, 1] == points[i, 1]
                and points[j, 2] == points[i, 2]
            ):
                break
            slot = (slot + unsigned(1)) & mask
        else:
            kept[count], table[slot] = i, count + 1
            count += 1
        groups[i] = table[slot] - 1
    return count
