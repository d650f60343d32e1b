"""Least-squares quadrics z = ax² + by² + cxy + dx + ey + f through neighbourhoods.

The origin is the query point. The axes are the neighbourhood's principal axes, x the longest and z
the shortest, each with its largest component positive.
"""

import math
from typing import NamedTuple

import numpy as np

from pcqa.geometry.candidates import measure, new_candidates, pick_within
from pcqa.geometry.pca import Symmetric, Vector, cross, dot, principal_axes, scaled
from pcqa.geometry.radius import gather_all
from pcqa.geometry.tree import Block, Tree
from pcqa.jit import inlined, kernel, kernel_with, unsigned

TERMS = 6  # x², y², xy, x, y, 1
EQUAL = 1e-12  # variances that differ by less than this share of the largest
DEPENDENT = 1e-12  # a term is dropped once the others explain all but this share of its square

_summing = kernel_with(fastmath={"reassoc", "contract"}, _nrt=False, no_cpython_wrapper=True)


class Quadrics(NamedTuple):
    coefficients: np.ndarray  # float64 [Q, 6]: a to f; zero for an empty neighbourhood
    axes: np.ndarray  # float64 [Q, 3, 3]: rows x, y and z
    counts: np.ndarray  # int32 [Q], the points fitted


def fit_within(tree: Tree, block: Block, reach: float) -> Quadrics:
    """Fit, for each of `block.rows`, the points of `tree` within squared distance `reach`."""
    quadrics = _new_quadrics(block)
    _fit_balls(tree, block.tree, block.leaves, float(reach), *quadrics)
    return quadrics


def fit_neighbours(points: np.ndarray, block: Block, neighbours: np.ndarray) -> Quadrics:
    """Fit, for each of `block.rows`, its `neighbours` [Q, k] among `points` [N, 3]."""
    quadrics = _new_quadrics(block)
    quadrics.counts[:] = neighbours.shape[1]
    _fit_lists(points, block.tree.xyz, block.start, neighbours, *quadrics[:2])
    return quadrics


def _new_quadrics(block: Block) -> Quadrics:
    size = block.stop - block.start
    return Quadrics(np.zeros((size, TERMS)), np.zeros((size, 3, 3)), np.empty(size, np.int32))


@kernel
def _fit_balls(
    tree: Tree,
    queries: Tree,
    leaves: np.ndarray,
    reach: float,
    coefficients: np.ndarray,
    axes: np.ndarray,
    counts: np.ndarray,
) -> None:
    candidates = new_candidates(tree, len(leaves) + 1024)
    offsets, picked = np.empty((3, 0)), np.empty(0, np.uint32)
    system = np.empty((TERMS + 2, TERMS + 1))
    row = 0
    for leaf in leaves:
        count, candidates = gather_all(tree, queries.boxes[leaf], reach, candidates)
        near, _, squared, _ = candidates
        if count + 8 > len(picked):
            offsets, picked = np.empty((3, 2 * count + 8)), np.empty(2 * count + 8, np.uint32)
        for i in range(queries.spans[leaf, 0], queries.spans[leaf, 1]):
            x, y, z = queries.xyz[0, i], queries.xyz[1, i], queries.xyz[2, i]
            measure(near, count, x, y, z, squared)
            found = counts[row] = pick_within(squared, count, reach, picked)
            for j in range(found):
                p = picked[j]
                offsets[0, j], offsets[1, j] = near[0, p] - x, near[1, p] - y
                offsets[2, j] = near[2, p] - z
            if found:
                _fit(offsets, found, system, coefficients, axes, row)
            row += 1


@kernel
def _fit_lists(
    points: np.ndarray,
    origins: np.ndarray,
    start: int,
    neighbours: np.ndarray,
    coefficients: np.ndarray,
    axes: np.ndarray,
) -> None:
    k = neighbours.shape[1]
    offsets, system = np.empty((3, k)), np.empty((TERMS + 2, TERMS + 1))
    for row in range(len(neighbours)):
        x, y, z = origins[0, start + row], origins[1, start + row], origins[2, start + row]
        for j in range(k):
            p = unsigned(neighbours[row, j])
            offsets[0, j], offsets[1, j] = points[p, 0] - x, points[p, 1] - y
            offsets[2, j] = points[p, 2] - z
        _fit(offsets, k, system, coefficients, axes, row)


@kernel_with(_nrt=False, no_cpython_wrapper=True)
def _fit(
    offsets: np.ndarray,
    count: int,
    system: np.ndarray,
    coefficients: np.ndarray,
    axes: np.ndarray,
    row: int,
) -> None:
    major, minor, normal = _settled_axes(offset_covariance(offsets, count)[1])
    frame = largest_positive(major), largest_positive(minor), largest_positive(normal)
    for axis in range(3):
        axes[row, axis, 0], axes[row, axis, 1], axes[row, axis, 2] = frame[axis]
    _normal_equations(offsets, count, frame, system)
    _solve(system, min(count, TERMS), coefficients, row)


@inlined
def _settled_axes(covariance: Symmetric) -> tuple[Vector, Vector, Vector]:
    """Principal axes. Where two variances are equal, the shorter axis is the one nearest to x.

    A few voxels often have such variances, and this is how a QR eigensolver tends to settle them.
    """
    (large, middle, small), major, minor, normal = principal_axes(covariance)
    if large - small <= EQUAL * large:
        return (0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (1.0, 0.0, 0.0)
    if middle - small <= EQUAL * large:
        minor, normal = _across(major)
    elif large - middle <= EQUAL * large:
        major, minor = _across(normal)
    return major, minor, normal


@inlined
def _across(axis: Vector) -> tuple[Vector, Vector]:
    """Two unit vectors across `axis`, the second as near to x (or failing that, y) as can be."""
    first = cross(axis, (1.0, 0.0, 0.0) if abs(axis[0]) < 0.999 else (0.0, 1.0, 0.0))
    first = scaled(first, 1 / math.sqrt(dot(first, first)))
    return first, cross(first, axis)


@inlined
def largest_positive(axis: Vector) -> Vector:
    """The axis or its opposite, whichever has its largest component positive."""
    largest = axis[1] if abs(axis[1]) > abs(axis[0]) else axis[0]
    largest = axis[2] if abs(axis[2]) > abs(largest) else largest
    return scaled(axis, -1.0 if largest < 0 else 1.0)


@_summing
def offset_covariance(offsets: np.ndarray, count: int) -> tuple[Vector, Symmetric]:
    """Centroid and population covariance of `offsets[:, :count]`, which lie near the origin."""
    sx = sy = sz = xx = yy = zz = xy = xz = yz = 0.0
    for j in range(count):
        x, y, z = offsets[0, j], offsets[1, j], offsets[2, j]
        sx, sy, sz = sx + x, sy + y, sz + z
        xx, yy, zz = xx + x * x, yy + y * y, zz + z * z
        xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
    if count == 1:  # exactly, whatever the rounding
        return (sx, sy, sz), (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    w = 1 / count
    x, y, z = sx * w, sy * w, sz * w
    variances = xx * w - x * x, yy * w - y * y, zz * w - z * z
    return (x, y, z), (*variances, xy * w - x * y, xz * w - x * z, yz * w - y * z)


@_summing
def _normal_equations(
    offsets: np.ndarray, count: int, frame: tuple[Vector, Vector, Vector], system: np.ndarray
) -> None:
    """Fill `system[:6, :7]` with [DᵀD | Dᵀz], D being the six terms at each point."""
    u, v, n = frame
    x1 = y1 = x2 = xy = y2 = x3 = x2y = xy2 = y3 = x4 = x3y = x2y2 = xy3 = y4 = 0.0
    z1 = zx = zy = zx2 = zxy = zy2 = 0.0
    for j in range(count):
        p, q, r = offsets[0, j], offsets[1, j], offsets[2, j]
        x, y = p * u[0] + q * u[1] + r * u[2], p * v[0] + q * v[1] + r * v[2]
        z = p * n[0] + q * n[1] + r * n[2]
        a, b, c = x * x, y * y, x * y
        x1, y1, x2, xy, y2 = x1 + x, y1 + y, x2 + a, xy + c, y2 + b
        x3, x2y, xy2, y3 = x3 + a * x, x2y + a * y, xy2 + b * x, y3 + b * y
        x4, x3y, x2y2, xy3, y4 = x4 + a * a, x3y + a * c, x2y2 + a * b, xy3 + b * c, y4 + b * b
        z1, zx, zy = z1 + z, zx + z * x, zy + z * y
        zx2, zxy, zy2 = zx2 + z * a, zxy + z * c, zy2 + z * b
    rows = (
        (x4, x2y2, x3y, x3, x2y, x2, zx2),
        (x2y2, y4, xy3, xy2, y3, y2, zy2),
        (x3y, xy3, x2y2, x2y, xy2, xy, zxy),
        (x3, xy2, x2y, x2, xy, x1, zx),
        (x2y, y3, xy2, xy, y2, y1, zy),
        (x2, y2, xy, x1, y1, float(count), z1),
    )
    for i in range(TERMS):
        for j in range(TERMS + 1):
            system[i, j] = rows[i][j]


@inlined
def _solve(system: np.ndarray, rank: int, coefficients: np.ndarray, row: int) -> None:
    """Gauss–Jordan elimination, largest diagonal first; terms left over stay zero.

    That picks the same terms as a column-pivoted QR of D, which matters where the points do not
    determine all six. Row 6 of `system` holds each term's floor, and row 7 marks the chosen ones.
    """
    floors, chosen = TERMS, TERMS + 1
    negligible = 1e-28 * max(system[0, 0], system[3, 3], system[5, 5])  # rounding noise, squared
    for term in range(TERMS):
        system[floors, term] = max(DEPENDENT * system[term, term], negligible)
        system[chosen, term] = 0.0
    for _ in range(rank):
        pivot, largest = -1, 0.0
        for term in range(TERMS):
            if system[term, term] > max(largest, system[floors, term]):
                pivot, largest = term, system[term, term]
        if pivot < 0:
            break
        p = unsigned(pivot)
        system[floors, p], system[chosen, p] = np.inf, 1.0
        inverse = 1 / largest
        a, b, c, d = system[p, 0], system[p, 1], system[p, 2], system[p, 3]
        values = a, b, c, d, system[p, 4], system[p, 5], system[p, 6]
        for term in range(TERMS):
            factor = system[term, p] * inverse if term != pivot else 0.0
            for column in range(TERMS + 1):
                system[term, column] -= factor * values[column]
    for term in range(TERMS):
        if system[chosen, term]:
            coefficients[row, term] = system[term, TERMS] / system[term, term]
