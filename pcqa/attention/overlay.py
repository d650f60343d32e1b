"""A saliency map drawn over its cloud."""

from pathlib import Path

import numpy as np
from PIL import Image

from pcqa.cloud.io import write
from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError
from pcqa.files import atomic_write
from pcqa.heat_maps import COLOR_MAP
from pcqa.preparation.pictures import picture_of


def overlaid(cloud: PointCloud, saliency: np.ndarray) -> PointCloud:
    """The cloud in pale grey, under colours from blue (barely salient) to yellow (the most)."""
    top = float(saliency.max()) or 1.0
    grey = 200.0 if cloud.colors is None else 110 + cloud.colors @ np.full((3, 1), 0.5 / 3)
    opacity = np.where(saliency > 0, 0.4 + 0.6 * np.sqrt(saliency / top), 0)[:, None]
    colors = grey + opacity * (COLOR_MAP(saliency / top, bytes=True)[:, :3] - grey)
    return cloud.replace(colors=colors.astype(np.uint8))


def save_overlay(path: Path, cloud: PointCloud, saliency: np.ndarray) -> None:
    """Write six views as a .png file, or the coloured cloud as a .ply file."""
    if path.suffix.lower() == ".ply":
        write(path, overlaid(cloud, saliency))
    elif path.suffix.lower() == ".png":
        with atomic_write(path) as scratch:
            Image.fromarray(picture_of(overlaid(cloud, saliency))).save(scratch)
    else:
        raise InputError(f"{path}: an overlay is a .png or a .ply file. Change the suffix.")
