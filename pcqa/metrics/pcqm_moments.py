"""PCQM's Gaussian-weighted statistics over a ball around each reference point."""

import math
from typing import NamedTuple

import numpy as np

from pcqa.geometry.candidates import new_candidates
from pcqa.geometry.radius import gather_all
from pcqa.geometry.tree import Block, Tree
from pcqa.jit import inlined, kernel, kernel_with, unsigned

COLUMNS = 7  # of a point's row: its projection (3), then two quantities on sides a and b
LANES = 8  # candidates are padded to a multiple of this, which leaves no scalar remainder

Sums = tuple[float, float, float]  # Σ w, Σ w x, Σ w x²

# Relaxed arithmetic lets sums vectorise. It is inherited, so these call no shared helper.
_summing = kernel_with(
    fastmath={"reassoc", "contract", "nsz"}, forceinline=True, _nrt=False, no_cpython_wrapper=True
)


class Moments(NamedTuple):
    """Of one quantity on the reference (a) and on the distorted cloud (b); each is [Q]."""

    mean_a: np.ndarray
    mean_b: np.ndarray
    deviation_a: np.ndarray
    deviation_b: np.ndarray
    covariance: np.ndarray  # with side a's weights


def local_moments(
    block: Block, table: np.ndarray, sigma: float, radius: float
) -> tuple[Moments, Moments, Moments]:
    """Moments of the first quantity in `table` [N, COLUMNS], of the second, and of it unweighted.

    They run over the reference points strictly within `radius`. Side a is weighted by a Gaussian of
    the distance between the points, and side b of that between their projections.
    """
    moments = np.empty((3, len(Moments._fields), block.stop - block.start))
    _block_moments(block.tree, block.leaves, table, -0.5 / sigma**2, radius**2, moments)
    return Moments(*moments[0]), Moments(*moments[1]), Moments(*moments[2])


@kernel
def _block_moments(
    tree: Tree,
    leaves: np.ndarray,
    table: np.ndarray,
    decay: float,
    reach: float,
    moments: np.ndarray,
) -> None:
    candidates = new_candidates(tree, len(leaves) + 1024)
    near, weights = np.empty((COLUMNS, 0)), np.empty((3, 0))
    q = 0
    for leaf in leaves:
        count, candidates = gather_all(tree, tree.boxes[leaf], reach, candidates)
        xyz, indices = candidates.xyz, candidates.indices
        padded = (count + LANES - 1) // LANES * LANES
        if padded > near.shape[1]:
            near, weights = np.empty((COLUMNS, 2 * padded + 8)), np.empty((3, 2 * padded + 8))
        for j in range(count, padded):
            xyz[0, j], xyz[1, j], xyz[2, j], indices[j] = 1e150, 0.0, 0.0, indices[0]
        for j in range(padded):
            for column in range(COLUMNS):
                near[column, j] = table[unsigned(indices[j]), column]
        for i in range(tree.spans[leaf, 0], tree.spans[leaf, 1]):
            row = tree.order[i]
            _square_distances(
                xyz, padded, tree.xyz[0, i], tree.xyz[1, i], tree.xyz[2, i], weights, 0
            )
            _square_distances(near, padded, table[row, 0], table[row, 1], table[row, 2], weights, 1)
            _weigh(weights, padded, decay, reach)
            for kind, column, on_a, on_b in ((0, 3, 0, 1), (1, 5, 0, 1), (2, 5, 2, 2)):
                # Offsets from the point's own values keep the one-pass formulas precise.
                own_a, own_b = table[row, column], table[row, column + 1]
                a, b, mixed = _sum(near, column, own_a, own_b, weights, on_a, on_b, padded)
                moments[kind, 0, q], moments[kind, 2, q] = _mean_and_deviation(a, own_a)
                moments[kind, 1, q], moments[kind, 3, q] = _mean_and_deviation(b, own_b)
                moments[kind, 4, q] = (mixed[1] - a[1] * mixed[0] / a[0]) / a[0]
            q += 1


@inlined
def _square_distances(
    xyz: np.ndarray, count: int, x: float, y: float, z: float, squared: np.ndarray, row: int
) -> None:
    for j in range(count):
        squared[row, j] = (xyz[0, j] - x) ** 2 + (xyz[1, j] - y) ** 2 + (xyz[2, j] - z) ** 2


@_summing
def _weigh(weights: np.ndarray, count: int, decay: float, reach: float) -> None:
    """Turn two rows of squared distances into weights; the third is 1 inside the ball."""
    for j in range(count):
        inside = 1.0 if weights[0, j] < reach else 0.0
        weights[0, j] = inside * _exp(decay * weights[0, j])
        weights[1, j] = inside * _exp(decay * weights[1, j])
        weights[2, j] = inside


@_summing
def _exp(x: float) -> float:
    """eˣ for x ≤ 0 to within 2e-13, in a form that vectorises as the C library's does not."""
    t = (x if x > -32 else -32.0) * (1 / 32)
    high = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040 + t * (1 / 40320))))
    return (1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * high)))) ** 32


@_summing
def _sum(
    near: np.ndarray,
    column: int,
    own_a: float,
    own_b: float,
    weights: np.ndarray,
    on_a: int,
    on_b: int,
    count: int,
) -> tuple[Sums, Sums, tuple[float, float]]:
    """The sums of side a and of side b, then Σ w b and Σ w a b with side a's weights."""
    a0 = a1 = a2 = b0 = b1 = b2 = ab1 = ab2 = 0.0
    for j in range(count):
        a, b = near[column, j] - own_a, near[column + 1, j] - own_b
        v, w = weights[on_a, j], weights[on_b, j]
        a0, a1, a2 = a0 + v, a1 + v * a, a2 + v * a * a
        b0, b1, b2 = b0 + w, b1 + w * b, b2 + w * b * b
        ab1, ab2 = ab1 + v * b, ab2 + v * a * b
    return (a0, a1, a2), (b0, b1, b2), (ab1, ab2)


@inlined
def _mean_and_deviation(sums: Sums, origin: float) -> tuple[float, float]:
    mean = sums[1] / sums[0]
    return origin + mean, math.sqrt(max(sums[2] / sums[0] - mean * mean, 0.0))
