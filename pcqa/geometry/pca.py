"""Principal axes of small point sets, for use inside kernels."""

import math

import numpy as np

from pcqa.jit import inlined, unsigned

Vector = tuple[float, float, float]
Symmetric = tuple[float, float, float, float, float, float]  # xx, yy, zz, xy, xz, yz


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def covariance(points: np.ndarray, indices: np.ndarray) -> tuple[Vector, Symmetric]:
    """Centroid and population covariance of `points[indices]`."""
    # Offsets from the first point keep the one-pass formula precise far from the origin.
    x0, y0, z0 = points[indices[0], 0], points[indices[0], 1], points[indices[0], 2]
    sx = sy = sz = xx = yy = zz = xy = xz = yz = 0.0
    for j in range(len(indices)):
        i = unsigned(indices[j])
        x, y, z = points[i, 0] - x0, points[i, 1] - y0, points[i, 2] - z0
        sx, sy, sz = sx + x, sy + y, sz + z
        xx, yy, zz = xx + x * x, yy + y * y, zz + z * z
        xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
    w = 1 / len(indices)
    x, y, z = sx * w, sy * w, sz * w
    variances = xx * w - x * x, yy * w - y * y, zz * w - z * z
    return (x0 + x, y0 + y, z0 + z), (*variances, xy * w - x * y, xz * w - x * z, yz * w - y * z)


@inlined
def principal_axes(matrix: Symmetric) -> tuple[Vector, Vector, Vector, Vector]:
    """Eigenvalues in decreasing order, then their three unit eigenvectors, of arbitrary sign.

    The cubic's closed form is precise only for the eigenvalue that stands apart, so it yields one
    axis, and the other two come from a rotation in the plane across it.
    """
    xx, yy, zz, xy, xz, yz = matrix
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    spread = math.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    if spread == 0:
        return (mean, mean, mean), (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    w = 1 / spread
    rows = scaled((xx, xy, xz), w), scaled((xy, yy, yz), w), scaled((xz, yz, zz), w)
    half_determinant = 0.5 * dot(rows[0], cross(rows[1], rows[2]))
    apart = _largest_root(min(abs(half_determinant), 1.0))
    axis = _null_vector(rows, apart if half_determinant >= 0 else -apart)
    major, minor = _axes_across(matrix, axis)
    if half_determinant >= 0:
        axis, major, minor = minor, axis, major
    values = _form(matrix, major, major), _form(matrix, minor, minor), _form(matrix, axis, axis)
    return values, major, minor, axis


@inlined
def _largest_root(h: float) -> float:
    """Of x³ − 3x = 2h, for h on 0–1. This is 2 cos(acos(h) / 3), in a form that vectorises."""
    x = 1.73218 + h * (0.33043 + h * (-0.08126 + h * 0.01875))  # within 2 · 10⁻⁴
    for _ in range(2):  # Newton's method
        x -= (x * (x * x - 3) - 2 * h) / (3 * x * x - 3)
    return x


@inlined
def _null_vector(rows: tuple[Vector, Vector, Vector], eigenvalue: float) -> Vector:
    a = rows[0][0] - eigenvalue, rows[0][1], rows[0][2]
    b = rows[1][0], rows[1][1] - eigenvalue, rows[1][2]
    c = rows[2][0], rows[2][1], rows[2][2] - eigenvalue
    best, second, third = cross(a, b), cross(a, c), cross(b, c)
    if dot(second, second) > dot(best, best):
        best = second
    if dot(third, third) > dot(best, best):
        best = third
    return _unit(best)


@inlined
def _axes_across(matrix: Symmetric, axis: Vector) -> tuple[Vector, Vector]:
    """The two eigenvectors perpendicular to `axis`, the larger eigenvalue's first."""
    x, y, z = axis
    u = _unit((-z, 0.0, x) if abs(x) > abs(y) else (0.0, z, -y))
    v = cross(axis, u)
    half_gap, mixed = 0.5 * (_form(matrix, u, u) - _form(matrix, v, v)), _form(matrix, u, v)
    radius = math.sqrt(half_gap * half_gap + mixed * mixed)
    if radius < 1e-150:
        return u, v
    a, b = (half_gap + radius, mixed) if half_gap >= 0 else (mixed, radius - half_gap)
    major = _unit((a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2]))
    return major, cross(axis, major)


@inlined
def _form(matrix: Symmetric, a: Vector, b: Vector) -> float:
    """aᵀ · matrix · b"""
    xx, yy, zz, xy, xz, yz = matrix
    return dot(a, (dot((xx, xy, xz), b), dot((xy, yy, yz), b), dot((xz, yz, zz), b)))


@inlined
def _unit(a: Vector) -> Vector:
    length = math.sqrt(dot(a, a))
    return a[0] / length, a[1] / length, a[2] / length
