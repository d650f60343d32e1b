"""Farthest-point sampling and ball query, on float32 points stored as [3, N].

Any order of points gives the right answer. In tree order, consecutive points lie close together,
and whole runs of them are skipped by their bounding box.
"""

import numpy as np

from pcqa.geometry.candidates import measure
from pcqa.geometry.tree import box_distance, fit_box, point_distance
from pcqa.jit import inlined, kernel, unsigned

RUN = 256  # points under one box
SLACK = 1.001  # covers float32 rounding of the distances that a box stands for
BALL_RUN = 32  # a ball is a small part of a small cloud, so its boxes are finer


@kernel
def run_boxes(xyz: np.ndarray, length: int = RUN) -> np.ndarray:
    """The lowest and highest corner [⌈N / length⌉, 6] of each run of points."""
    count = xyz.shape[1]
    boxes = np.empty((-(-count // length), 6))
    for run in range(len(boxes)):
        fit_box(xyz, run * length, min(run * length + length, count), boxes, run)
    return boxes


@kernel
def farthest_points(xyz: np.ndarray, count: int, first: int) -> np.ndarray:
    """`count` ≤ N distinct indices: `first`, then each farthest from those before it.

    Ties go to the lowest index. Every prefix of the result is itself a farthest-point sample.
    """
    size = xyz.shape[1]
    boxes = run_boxes(xyz, RUN)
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
            if (
                run == first // RUN
                or box_distance(boxes, run, (x, y, z), (x, y, z)) < SLACK * widest[run]
            ):
                start, stop = unsigned(run * RUN), unsigned(min(run * RUN + RUN, size))
                for i in range(start, stop):
                    gaps[i] = min(gaps[i], point_distance(xyz, i, (x, y, z)))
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

    Returns int16 indices [centres, Σ sizes], each radius's group after the last. A group is spread
    evenly over the points within its radius, and repeats them if they are too few.
    """
    count = xyz.shape[1]
    boxes, reach = run_boxes(xyz, BALL_RUN), np.float32(radii[-1] ** 2)
    groups = np.empty((centres, sizes.sum()), np.int16)
    squared = np.empty(count, np.float32)
    ball, near_runs = np.empty(count + 1, np.uint32), np.empty(len(boxes) + 1, np.int64)
    for centre in range(centres):
        point = x, y, z = xyz[0, centre], xyz[1, centre], xyz[2, centre]
        runs = found = 0
        for run in range(len(boxes)):
            near_runs[unsigned(runs)] = run * BALL_RUN
            runs += int(box_distance(boxes, run, point, point) <= SLACK * reach)
        measure(xyz, count, x, y, z, squared)
        for start in near_runs[:runs]:
            for i in range(unsigned(start), unsigned(min(start + BALL_RUN, count))):
                ball[unsigned(found)] = i
                found += squared[i] <= reach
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
