"""What codecs do to a cloud. Only Draco is the real one; the rest imitate tools of G-PCC.

Lengths are shares of the longest side.
"""

import numpy as np

from pcqa.cloud.point_cloud import PointCloud
from pcqa.geometry.nearest import nearest
from pcqa.geometry.tree import build_tree
from pcqa.metrics.color import BT709
from pcqa.synthetic.cells import Cells
from pcqa.synthetic.degradations import colors_of, recolored

CODED_LEVELS = 5
PREDICTORS = 3


def raht(cloud: PointCloud, finest: float, step: float) -> PointCloud:
    """Quantise the differences between an octree's mean colours, which leaves flat blocks."""
    colors = colors_of(cloud) @ BT709.T
    coarsest, *levels = _octree(cloud, finest)
    exact = coarsest.spread(coarsest.means(colors))
    decoded = exact.copy()
    for cells in levels:
        finer = cells.spread(cells.means(colors))
        decoded += _quantized(finer - exact, step, cells.spread(cells.counts))
        exact = finer
    return recolored(cloud, decoded @ np.linalg.inv(BT709).T)


def lifting(cloud: PointCloud, finest: float, step: float) -> PointCloud:
    """Interpolate each level's colours from the last and quantise the error: blur, with spots."""
    colors = colors_of(cloud) @ BT709.T
    coarsest, *levels = _octree(cloud, finest)
    coarser, decoded = build_tree(coarsest.means(cloud.points)), coarsest.means(colors)
    for cells in levels:
        finer = build_tree(cells.means(cloud.points))
        near = nearest(coarser, finer, min(PREDICTORS, len(decoded)))
        weights = 1 / (near.squared + 1e-30)
        weights /= weights.sum(axis=1, keepdims=True)
        predicted = np.einsum("mk,mkc->mc", weights, decoded.take(near.indices, axis=0))
        decoded = predicted + _quantized(cells.means(colors) - predicted, step, cells.counts)
        coarser = finer
    return recolored(cloud, levels[-1].spread(decoded) @ np.linalg.inv(BT709).T)


def trisoup(cloud: PointCloud, cell: float) -> PointCloud:
    """Move the points of each grid cell onto the plane that fits them, which leaves facets."""
    cells = Cells(cloud, cell)
    offsets = cloud.points - cells.spread(cells.means(cloud.points))
    products = (offsets[:, :, None] * offsets[:, None]).reshape(-1, 9)
    normals = cells.spread(np.linalg.eigh(cells.means(products).reshape(-1, 3, 3))[1][:, :, 0])
    heights = (offsets * normals).sum(axis=1, keepdims=True)
    return cloud.replace(points=cloud.points - heights * normals, normals=None)


def draco(cloud: PointCloud, bits: int) -> PointCloud:
    """A round trip through the Draco codec, with `bits` per coordinate."""
    import DracoPy

    low = cloud.bounds[0]  # Draco works in float32
    encoded = DracoPy.encode(cloud.points - low, colors=cloud.colors, quantization_bits=bits)
    decoded = DracoPy.decode(encoded)
    colors = None if cloud.colors is None else decoded.colors
    return cloud.replace(points=decoded.points + low, colors=colors, normals=None)


def _octree(cloud: PointCloud, finest: float) -> list[Cells]:
    return [Cells(cloud, finest * 2**level) for level in range(CODED_LEVELS, -1, -1)]


def _quantized(values: np.ndarray, step: float, points: np.ndarray) -> np.ndarray:
    """Round values [M, C] to multiples of `step` / √points, so that fine detail is lost first."""
    steps = step / np.sqrt(points)[:, None]
    return np.rint(values / steps) * steps
