"""Views for people to look at."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from pcqa.cloud.point_cloud import PointCloud
from pcqa.files import atomic_write
from pcqa.geometry.sampling import run_boxes
from pcqa.preparation.camera import VIEWS, Camera, visible_points
from pcqa.preparation.maps import WHITE, depth_map, paint
from pcqa.preparation.prepared import PreparedCloud, prepare
from pcqa.preparation.settings import Preparation, ViewSettings
from pcqa.saliency.source import SaliencySource


def picture_of(cloud: PointCloud, size: int = 600) -> np.ndarray:
    """The six views, uint8 [H, W, 3], in two rows; the longest side spans `size` pixels.

    Unlike in a network's views, points grow to close the gaps of a sparse cloud. A colourless
    cloud is shaded by depth.
    """
    low, high = cloud.bounds
    xyz = np.array((cloud.points - low).T, np.float32, order="C")
    point_size = min(math.ceil(2 * size / math.sqrt(len(cloud))) + 1, max(size // 40, 2))
    camera, boxes = Camera(tuple((high - low).tolist()), size, point_size), run_boxes(xyz)
    images = []
    for view in range(VIEWS):
        visible = visible_points(xyz, boxes, camera, view)
        if cloud.colors is None:
            images.append(_shaded(depth_map(visible, xyz, camera, view)))
        else:
            images.append(paint(visible, cloud.colors, WHITE))
    return sheet([images[:3], images[3:]])


def save_views(
    path: Path, cloud: PointCloud, views: ViewSettings, saliency: SaliencySource | None = None
) -> None:
    """Write `views_picture` to a new PNG file. A colourless cloud has only depth and normals."""
    inputs = ["depth_maps", "normal_maps"]
    if cloud.colors is not None:
        inputs += ["texture_maps", "saliency_maps"] if saliency else ["texture_maps"]
    name = saliency.name if saliency and "saliency_maps" in inputs else None
    prepared = prepare(cloud, Preparation(tuple(inputs), views, saliency=name), saliency)
    with atomic_write(path) as scratch:
        Image.fromarray(views_picture(prepared)).save(scratch, "PNG", compress_level=1)


def views_picture(prepared: PreparedCloud) -> np.ndarray:
    """What a network's crops are cut from: a column per view and a row per kind of map."""
    columns = [prepared.maps(view) for view in range(VIEWS)]
    for maps in columns:
        if "saliency_maps" in maps:
            maps["saliency_maps"] = _overlay(maps)
    return sheet([[maps[name] for maps in columns] for name in columns[0]])


def saliency_picture(prepared: PreparedCloud) -> np.ndarray:
    """The six views in a row, under their saliency."""
    return sheet([[_overlay(prepared.maps(view)) for view in range(VIEWS)]])


def thumbnail(prepared: PreparedCloud, size: int = 128) -> np.ndarray:
    """A small front view."""
    cloud = prepared.arrays
    camera = Camera(tuple(cloud["extent"].tolist()), size - 2, 2, size)
    visible = visible_points(cloud["xyz"], cloud["boxes"], camera, 0)
    if "colors" in cloud:
        return paint(visible, cloud["colors"], WHITE)
    return sheet([[_shaded(depth_map(visible, cloud["xyz"], camera, 0))]], gap=0)


def shrunk(picture: np.ndarray, width: int) -> Image.Image:
    """The picture, at most `width` pixels wide."""
    image = Image.fromarray(picture)
    image.thumbnail((width, image.height))
    return image


def sheet(rows: Sequence[Sequence[np.ndarray]], gap: int = 12) -> np.ndarray:
    """Lay out images [H, W, 1 or 3] on white, each centred in its cell."""
    heights = [max(image.shape[0] for image in row) + gap for row in rows]
    widths = [max(image.shape[1] for image in column) + gap for column in zip(*rows, strict=True)]
    page = np.full((sum(heights), sum(widths), 3), WHITE, np.uint8)
    for r, row in enumerate(rows):
        for c, image in enumerate(row):
            height, width, _ = image.shape
            top = sum(heights[:r]) + (heights[r] - height) // 2
            left = sum(widths[:c]) + (widths[c] - width) // 2
            page[top : top + height, left : left + width] = image
    return page


def _shaded(nearness: np.ndarray) -> np.ndarray:
    return np.where(nearness == 0, WHITE, 30 + nearness * 0.7).astype(np.uint8)


def _overlay(maps: Mapping[str, np.ndarray]) -> np.ndarray:
    """The texture in grey, turning red where it is salient."""
    grey, weight = maps["texture_maps"].mean(axis=2, keepdims=True), maps["saliency_maps"] / 300
    return (grey * (1 - weight) + np.array([255, 30, 0]) * weight).astype(np.uint8)
