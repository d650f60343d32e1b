"""Texture, depth and normal maps from the points that a view shows."""

import numpy as np

from pcqa.jit import kernel, unsigned
from pcqa.preparation.camera import BACKGROUND, Camera

WHITE = 255
NO_NORMAL = 128  # the zero vector, which no point has


def encode_normals(normals: np.ndarray) -> np.ndarray:
    """Components from −1…1 to bytes, keeping their sign."""
    return (normals * np.float32(127) + np.float32(128.5)).astype(np.uint8)


@kernel
def paint(visible: np.ndarray, values: np.ndarray, background: int) -> np.ndarray:
    """An image, uint8 [H, W, 3], of the visible points' `values` [N, 3]."""
    height, width = visible.shape
    image = np.empty((height, width, 3), np.uint8)
    for y in range(height):
        for x in range(width):
            point = visible[y, x]
            red = green = blue = background
            if point != BACKGROUND:
                row = unsigned(point)
                red, green, blue = values[row, 0], values[row, 1], values[row, 2]
            image[y, x, 0], image[y, x, 1], image[y, x, 2] = red, green, blue
    return image


def depth_map(visible: np.ndarray, xyz: np.ndarray, camera: Camera, view: int) -> np.ndarray:
    """Nearness, uint8 [H, W, 1]: 255 at the box's near face and 1 at its far face.

    The background is 0, so this is also the foreground mask.
    """
    axis, scale, offset = camera.projections(view)[2]
    return _nearness(visible, xyz[axis], scale, offset)


@kernel
def _nearness(
    visible: np.ndarray, coordinates: np.ndarray, scale: float, offset: float
) -> np.ndarray:
    height, width = visible.shape
    image = np.zeros((height, width, 1), np.uint8)
    for y in range(height):
        for x in range(width):
            if visible[y, x] != BACKGROUND:
                depth = coordinates[unsigned(visible[y, x])] * scale + offset
                image[y, x, 0] = int(255.5 - 254 * depth)
    return image
