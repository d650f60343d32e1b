"""Truncated-cone-sector weighting: which points one fixation saw, and how centrally.

The cone around the gaze ray is cut into rings and sectors. In each cell, only points close behind
the nearest one are seen. A point blocks every cell that its displayed disc overlaps: the inner
cells are smaller than the gaps between points, and would otherwise see through the surface.
"""

import math
from typing import NamedTuple

import numpy as np

from pcqa.jit import kernel, unsigned

RINGS, SECTORS = 10, 16
LEAST_ERROR = MARGIN = 0.5  # degrees
DISC_RADIUS = 1.5  # in point sizes: wide enough to close a randomly sampled surface too


class Footprint(NamedTuple):
    indices: np.ndarray  # int32 [H], increasing
    weights: np.ndarray  # float64 [H]


def cast_cone(
    points: np.ndarray,
    origin: np.ndarray,
    direction: np.ndarray,
    error: float,
    point_size: float,
    depth: float = 0.05,
) -> Footprint:
    """Weight the `points` [N, 3] that a gaze ray with an angular `error` in degrees can see.

    A point at distance r from the ray gets exp(−r² / 2σ²) / √(2πσ²), where 3σ is the cone's radius
    at `depth` behind its cell's front. All lengths are metres.
    """
    along = direction / np.linalg.norm(direction)
    right = np.cross(np.eye(3)[1 if abs(along[1]) < 0.9 else 0], along)
    right /= np.linalg.norm(right)
    axes = np.array([right, np.cross(along, right), along])
    half_angle = math.radians(max(LEAST_ERROR, error) + MARGIN)
    origin, disc = np.array(origin, dtype=float), DISC_RADIUS * point_size
    near = _near_cone(points, origin, axes[2], math.tan(half_angle), disc)
    weights = _weigh(points, near, origin, axes, half_angle, disc, float(depth))
    seen = weights > 0
    return Footprint(near[seen], weights[seen])


@kernel
def _near_cone(
    points: np.ndarray, origin: np.ndarray, along: np.ndarray, slope: float, disc: float
) -> np.ndarray:
    """The points whose discs reach into the cone. One pass costs far less than building a tree."""
    near = np.empty(len(points), np.int32)
    count = unsigned(0)
    ox, oy, oz, ax, ay, az = origin[0], origin[1], origin[2], along[0], along[1], along[2]
    for i in range(len(points)):
        x, y, z = points[i, 0] - ox, points[i, 1] - oy, points[i, 2] - oz
        ahead = x * ax + y * ay + z * az
        reach = ahead * slope + disc
        near[count] = i
        count += unsigned((x * x + y * y + z * z <= ahead * ahead + reach * reach) & (ahead > 0))
    return near[:count].copy()


@kernel
def _weigh(
    points: np.ndarray,
    near: np.ndarray,
    origin: np.ndarray,
    axes: np.ndarray,
    half_angle: float,
    disc: float,
    depth: float,
) -> np.ndarray:
    front = np.full(RINGS * SECTORS, np.inf)
    cells, aheads, radii = np.empty(len(near), np.int32), np.empty(len(near)), np.empty(len(near))
    rings_per_radian, sectors_per_radian = RINGS / half_angle, SECTORS / (2 * math.pi)
    for k in range(len(near)):
        i = near[k]
        x, y, z = points[i, 0] - origin[0], points[i, 1] - origin[1], points[i, 2] - origin[2]
        right = x * axes[0, 0] + y * axes[0, 1] + z * axes[0, 2]
        up = x * axes[1, 0] + y * axes[1, 1] + z * axes[1, 2]
        ahead = x * axes[2, 0] + y * axes[2, 1] + z * axes[2, 2]
        radius = math.sqrt(right * right + up * up)
        ring = math.atan(radius / ahead) * rings_per_radian
        sector = math.atan2(up, right) * sectors_per_radian + 2 * SECTORS  # positive, for int()
        cells[k] = int(ring) * SECTORS + int(sector) % SECTORS if ring < RINGS else -1
        aheads[k], radii[k] = ahead, radius

        # The disc's half-widths, slightly overestimated: tangents stand in for their angles.
        rings = min(disc / ahead * rings_per_radian, 1e6)
        sectors = SECTORS / 2
        if radius > disc:
            sectors = min(sectors, disc / math.sqrt(radius**2 - disc**2) * sectors_per_radian)
        for r in range(int(max(ring - rings, 0.0)), min(int(ring + rings) + 1, RINGS)):
            for s in range(int(sector - sectors), int(sector + sectors) + 1):
                cell = r * SECTORS + s % SECTORS
                front[cell] = min(front[cell], ahead)

    weights = np.zeros(len(near))
    slope = math.tan(half_angle)
    for k in range(len(near)):
        if cells[k] >= 0 and aheads[k] < front[cells[k]] + depth:
            sigma = (front[cells[k]] + depth) * slope / 3
            weights[k] = math.exp(-0.5 * (radii[k] / sigma) ** 2) / (math.sqrt(2 * math.pi) * sigma)
    return weights
