"""Saliency without an eye tracker: that of the six views, projected back onto the points."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pcqa.attention.cone import DISC_RADIUS
from pcqa.attention.dbscan import point_size_of
from pcqa.attention.maps import read_saliency, saliency_file, write_saliency
from pcqa.cloud.io import cloud_files, read
from pcqa.cloud.merge import merge_duplicates
from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError
from pcqa.geometry.sampling import run_boxes
from pcqa.jit import map_threads
from pcqa.preparation.camera import VIEWS, Camera, visible_points
from pcqa.preparation.maps import WHITE, depth_map, paint
from pcqa.progress import track
from pcqa.saliency.source import SaliencySource

SIDE = 512  # pixels; saliency models shrink anything larger
# How many splat widths a point may lie behind its pixel. A view that faces it needs one; views that
# only graze it smear saliency, and count only in folds that no view faces.
DEPTHS = (1, 3)


def predict_saliency(cloud: PointCloud, source: SaliencySource) -> np.ndarray:
    """Each point's mean saliency over the views that show it: float32 [N], with a maximum of 1.

    A point that no view shows gets 0. A colourless cloud is drawn by depth.
    """
    low, high = cloud.bounds
    drawn = merge_duplicates(cloud)  # sorted too, so that the order of the points does not matter
    xyz, drawn_xyz = (np.array((c.points - low).T, np.float32, order="C") for c in (cloud, drawn))
    width = 2 * DISC_RADIUS * point_size_of(drawn.points) * SIDE / (cloud.longest_side or 1.0)
    point_size = min(math.ceil(width) + 1, SIDE // 8)  # pixels, enough to close the surface
    camera, boxes = Camera(tuple((high - low).tolist()), SIDE, point_size), run_boxes(drawn_xyz)
    tolerances = np.array(DEPTHS, np.float32)[:, None] * np.float32(
        point_size / camera.pixels_per_unit
    )

    totals, views = np.zeros((2, len(cloud)), np.float32), np.zeros((2, len(cloud)), np.uint8)
    buffers = map_threads(lambda view: visible_points(drawn_xyz, boxes, camera, view), range(VIEWS))
    for view, visible in enumerate(buffers):
        if drawn.colors is None:
            image = depth_map(visible, drawn_xyz, camera, view).repeat(3, axis=2)
        else:
            image = paint(visible, drawn.colors, WHITE)
        down, right, depth = camera.projections(view)
        row, column = (
            (xyz[axis] * np.float64(scale) + offset).astype(np.intp) + point_size // 2
            for axis, scale, offset in (down, right)
        )
        pixel = row * visible.shape[1] + column
        behind = abs(xyz[depth.axis] - drawn_xyz[depth.axis].take(visible.take(pixel)))
        shown = behind <= tolerances  # [2, N]
        totals += source(image).take(pixel) * shown
        views += shown
    facing, grazing = totals / np.maximum(views, 1)
    mean = np.where(views[0], facing, grazing)
    return mean / (mean.max() or 1)


def predict_files(clouds: Iterable[Path], folder: Path, source: SaliencySource) -> list[Path]:
    """Write a map into `folder` for each cloud, or each frame in a folder. Returns the maps.

    A map that is already there is kept if it is the same, and refused if it is another.
    """
    jobs: dict[Path, Path] = {}
    for file in cloud_files(clouds):
        target = saliency_file(folder, file)
        if jobs.setdefault(target, file) != file:
            raise InputError(
                f"{file}: would share the map {target} with {jobs[target]}. Give each sequence "
                "an output of its own."
            )
    for target, file in track(jobs.items(), "Predicting saliency"):
        saliency = predict_saliency(read(file), source)
        if not (target.exists() and np.array_equal(read_saliency(target), saliency)):
            write_saliency(target, saliency)
    return list(jobs)
