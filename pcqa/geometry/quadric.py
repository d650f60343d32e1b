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
FEW = 32  # points, which an insertion sort is quick for
EQUAL = 1e-12  # variances that differ by less than this share of the largest
INDEPENDENT = 1e-6  # the share of a term's square that the others must leave unexplained
NOISE = 1e-24  # squares below this share of the largest are rounding errors

Frame = tuple[Vector, Vector, Vector]

_called = kernel_with(_nrt=False, no_cpython_wrapper=True)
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
    offsets, picked = np.empty((TERMS + 1, 0)), np.empty(0, np.uint32)
    system, terms = np.empty((TERMS + 1, TERMS + 1)), np.empty(TERMS, np.int64)
    row = 0
    for leaf in leaves:
        count, candidates = gather_all(tree, queries.boxes[leaf], reach, candidates)
        near, _, squared, _ = candidates
        if count + 8 > len(picked):
            size = 2 * count + 8
            offsets, picked = np.empty((TERMS + 1, size)), np.empty(size, np.uint32)
        for i in range(queries.spans[leaf, 0], queries.spans[leaf, 1]):
            x, y, z = queries.xyz[0, i], queries.xyz[1, i], queries.xyz[2, i]
            measure(near, count, x, y, z, squared)
            found = counts[row] = pick_within(squared, count, reach, picked)
            for j in range(found):
                p = picked[j]
                offsets[0, j], offsets[1, j] = near[0, p] - x, near[1, p] - y
                offsets[2, j] = near[2, p] - z
            if found:
                _fit(offsets, found, system, terms, coefficients, axes, row)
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
    offsets = np.empty((TERMS + 1, k))
    system, terms = np.empty((TERMS + 1, TERMS + 1)), np.empty(TERMS, np.int64)
    for row in range(len(neighbours)):
        x, y, z = origins[0, start + row], origins[1, start + row], origins[2, start + row]
        for j in range(k):
            p = unsigned(neighbours[row, j])
            offsets[0, j], offsets[1, j] = points[p, 0] - x, points[p, 1] - y
            offsets[2, j] = points[p, 2] - z
        _fit(offsets, k, system, terms, coefficients, axes, row)


@_called
def _fit(
    offsets: np.ndarray,
    count: int,
    system: np.ndarray,
    terms: np.ndarray,
    coefficients: np.ndarray,
    axes: np.ndarray,
    row: int,
) -> None:
    """Fit `offsets[:3, :count]`. The rest of `offsets`, `system` and `terms` are scratch space."""
    if count >= TERMS:
        _normal_equations(offsets, count, _set_frame(offsets, count, axes, row), system)
        if _solve_normal_equations(system, coefficients, row):
            return
    if count <= FEW:  # rounding decides such fits, so let the same points round the same way
        _sort(offsets, count)
    frame = _set_frame(offsets, count, axes, row)
    for j in range(count):
        offset = offsets[0, j], offsets[1, j], offsets[2, j]
        x, y, z = dot(frame[0], offset), dot(frame[1], offset), dot(frame[2], offset)
        for term, value in enumerate((x * x, y * y, x * y, x, y, 1.0, z)):
            offsets[term, j] = value
    _solve_by_pivoted_qr(offsets, count, terms, coefficients, row)


@inlined
def _sort(offsets: np.ndarray, count: int) -> None:
    for last in range(1, count):
        moving, j = (offsets[0, last], offsets[1, last], offsets[2, last]), last
        while j and moving < (offsets[0, j - 1], offsets[1, j - 1], offsets[2, j - 1]):
            for axis in range(3):
                offsets[axis, j] = offsets[axis, j - 1]
            j -= 1
        offsets[0, j], offsets[1, j], offsets[2, j] = moving


@_called
def _set_frame(offsets: np.ndarray, count: int, axes: np.ndarray, row: int) -> Frame:
    major, minor, normal = _settled_axes(offset_covariance(offsets, count)[1])
    frame = largest_positive(major), largest_positive(minor), largest_positive(normal)
    for axis in range(3):
        axes[row, axis, 0], axes[row, axis, 1], axes[row, axis, 2] = frame[axis]
    return frame


@inlined
def _settled_axes(covariance: Symmetric) -> Frame:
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
def _normal_equations(offsets: np.ndarray, count: int, frame: Frame, system: np.ndarray) -> None:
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
def _solve_normal_equations(system: np.ndarray, coefficients: np.ndarray, row: int) -> bool:
    """Gaussian elimination, unless some term is nearly a combination of the others."""
    for term in range(TERMS):
        system[TERMS, term] = system[term, term]
    for pivot in range(TERMS):
        if not system[pivot, pivot] > INDEPENDENT * system[TERMS, pivot] + NOISE * system[TERMS, 0]:
            return False
        inverse = 1 / system[pivot, pivot]
        for term in range(pivot + 1, TERMS):
            factor = system[pivot, term] * inverse
            for column in range(term, TERMS + 1):
                system[term, column] -= factor * system[pivot, column]
    for term in range(TERMS - 1, -1, -1):
        rest = system[term, TERMS]
        for later in range(term + 1, TERMS):
            rest -= system[term, later] * coefficients[row, later]
        coefficients[row, term] = rest / system[term, term]
    return True


@inlined
def _solve_by_pivoted_qr(
    design: np.ndarray, count: int, terms: np.ndarray, coefficients: np.ndarray, row: int
) -> None:
    """Householder QR of `design` [7, count], the six terms and z, taking the largest term first.

    Terms that the points do not determine stay zero. Which those are changes the curvature.
    """
    for place in range(TERMS):
        terms[place] = place
    rank, floor = 0, 0.0
    while rank < min(count, TERMS):
        best, largest = rank, 0.0
        for place in range(rank, TERMS):
            squared = _inner(design, terms[place], terms[place], rank, count)
            if squared > largest:
                best, largest = place, squared
        floor = max(floor, NOISE * largest)
        if largest <= floor:
            break
        pivot = terms[best]
        terms[best], terms[rank] = terms[rank], pivot
        diagonal = -math.copysign(math.sqrt(largest), design[pivot, rank])
        design[pivot, rank] -= diagonal  # the reflection's vector
        scale = 1 / (diagonal * design[pivot, rank])
        for place in range(rank + 1, TERMS + 1):
            other = terms[place] if place < TERMS else TERMS
            factor = scale * _inner(design, pivot, other, rank, count)
            for j in range(rank, count):
                design[other, j] += factor * design[pivot, j]
        design[pivot, rank] = diagonal
        rank += 1
    for place in range(rank - 1, -1, -1):
        rest = design[TERMS, place]
        for later in range(place + 1, rank):
            rest -= design[terms[later], place] * coefficients[row, terms[later]]
        coefficients[row, terms[place]] = rest / design[terms[place], place]


@inlined
def _inner(design: np.ndarray, first: int, second: int, start: int, stop: int) -> float:
    total = 0.0
    for j in range(start, stop):
        total += design[first, j] * design[second, j]
    return total
