"""Farthest-point sampling and ball query, on float32 points stored as [3, N].

Any order of points gives the right answer. In tree order, consecutive points lie close together,
and whole runs of them are skipped by their bounding box.
"""

import numpy as np

from pcqa.geometry.candidates import measure, pick_within
from pcqa.geometry.tree import box_distance, fit_box
from pcqa.jit import inlined, kernel, unsigned

RUN = 256  # points under one box


@kernel
def run_boxes(xyz: np.ndarray) -> np.ndarray:
    """The lowest and highest corner [⌈N / RUN⌉, 6] of each run of points."""
    count = xyz.shape[1]
    boxes = np.empty((-(-count // RUN), 6))
    for run in range(len(boxes)):
        fit_box(xyz, run * RUN, min(run * RUN + RUN, count), boxes, run)
    return boxes


@kernel
def farthest_points(xyz: np.ndarray, count: int, first: int) -> np.ndarray:
    """`count` ≤ N distinct indices: `first`, then each farthest from those before it.

    Ties go to the lowest index. Every prefix of the result is itself a farthest-point sample.
    """
    size = xyz.shape[1]
    boxes = run_boxes(xyz)
    gaps = np.full(size, np.inf, np.float32)  # squared distance to the sample; −1 once in it
    # Non-negative floats order as their bits do, and an integer maximum vectorises.
    gap_bits = gaps.view(np.int32)
    widest = np.full(len(boxes), np.inf, np.float32)
    widest_bits = widest.view(np.int32)
    sample = np.empty(count, np.int64)
    for taken in range(count):
        sample[taken], gaps[first] = first, -1
        x, y, z = xyz[0, first], xyz[1, first], xyz[2, first]
        best = 0
        for run in range(len(boxes)):
            # The slack covers float32 rounding of the distances that the box stands for.
            if (
                run == first // RUN
                or box_distance(boxes, run, (x, y, z), (x, y, z)) < 1.001 * widest[run]
            ):
                start, stop = unsigned(run * RUN), unsigned(min(run * RUN + RUN, size))
                for i in range(start, stop):
                    dx, dy, dz = xyz[0, i] - x, xyz[1, i] - y, xyz[2, i] - z
                    gaps[i] = min(gaps[i], dx * dx + dy * dy + dz * dz)
                top = gap_bits[start]
                for i in range(start, stop):
                    top = max(top, gap_bits[i])
                widest_bits[run] = top
            if widest[run] > widest[best]:
                best = run
        first = best * RUN
        while gaps[first] != widest[best]:
            first += 1
    return sample


@kernel
def ball_query(xyz: np.ndarray, centres: int, radii: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Groups around each of the first `centres` points, for increasing `radii`.

    Returns indices [centres, Σ sizes], each radius's group after the last. A group is spread evenly
    over the points within its radius, and repeats them if they are too few.
    """
    count = xyz.shape[1]
    groups = np.empty((centres, sizes.sum()), np.int32)
    squared = np.empty(count, np.float32)
    ball = np.empty(count + 1, np.uint32)
    for centre in range(centres):
        measure(xyz, count, xyz[0, centre], xyz[1, centre], xyz[2, centre], squared)
        found = pick_within(squared, count, np.float32(radii[-1] ** 2), ball)
        end = groups.shape[1]
        for scale in range(len(radii) - 1, -1, -1):
            if scale < len(radii) - 1:
                found = _shrink(ball, found, squared, np.float32(radii[scale] ** 2))
            end -= sizes[scale]
            # In 1/65,536ths of a point. Each centre starts at another phase, so that overlapping
            # balls do not all skip the same points.
            stride = (found << 16) // sizes[scale]
            position = (
                (centre * 40503 & 0xFFFF) * stride >> 16 if found > sizes[scale] else stride // 2
            )
            for slot in range(unsigned(end), unsigned(end + sizes[scale])):
                groups[centre, slot] = ball[unsigned(position >> 16)]
                position += stride
    return groups


@inlined
def _shrink(ball: np.ndarray, count: int, squared: np.ndarray, limit: np.float32) -> int:
    kept = 0
    for i in range(count):
        point = ball[i]
        ball[unsigned(kept)] = point
        kept += squared[point] <= limit
    return kept
