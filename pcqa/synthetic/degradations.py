"""Ways to damage a cloud, each at a continuous strength. Lengths are shares of the longest side."""

import numpy as np

from pcqa.cloud.merge import merge_duplicates
from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError
from pcqa.geometry.nearest import nearest_in_block
from pcqa.geometry.tree import Block, build_tree, map_blocks
from pcqa.metrics.color import BT709
from pcqa.synthetic.waves import waves

CODED_LEVELS = 5


def downsample(cloud: PointCloud, removed: float, rng: np.random.Generator) -> PointCloud:
    """Remove a random share of the points."""
    kept = max(round(len(cloud) * (1 - removed)), 1)
    return cloud.select(np.sort(rng.choice(len(cloud), kept, replace=False)))


def geometry_noise(cloud: PointCloud, deviation: float, rng: np.random.Generator) -> PointCloud:
    """Add Gaussian noise to each coordinate."""
    noise = rng.normal(0, deviation * cloud.longest_side, cloud.points.shape)
    return cloud.replace(points=cloud.points + noise, normals=None)


def color_noise(
    cloud: PointCloud, share: float, amplitude: int, rng: np.random.Generator
) -> PointCloud:
    """Add uniform noise within ±`amplitude`, the same to R, G and B, to a share of the points."""
    noise = rng.integers(-amplitude, amplitude + 1, len(cloud)) * (rng.random(len(cloud)) < share)
    return _recolored(cloud, _colors(cloud) + noise[:, None])


def gaussian_color_noise(
    cloud: PointCloud, deviation: float, rng: np.random.Generator
) -> PointCloud:
    """Add independent noise to R, G and B."""
    return _recolored(cloud, _colors(cloud) + rng.normal(0, deviation, cloud.points.shape))


def warp(
    cloud: PointCloud, deviation: float, wavelength: float, rng: np.random.Generator
) -> PointCloud:
    """Displace the surface smoothly, as codecs that approximate it by patches or triangles do."""
    frequency, local = 2 * np.pi / _length(cloud, wavelength), cloud.points - cloud.bounds[0]
    shifts = np.stack([waves(rng, frequency)(local) for _ in range(3)], axis=1)
    return cloud.replace(points=cloud.points + _length(cloud, deviation) * shifts, normals=None)


def quantize(cloud: PointCloud, cell: float) -> PointCloud:
    """Replace the points of each occupied grid cell by one at its centre, of their mean colour."""
    merged = merge_duplicates(cloud.replace(points=_cells(cloud, cell), normals=None))
    return merged.replace(points=(merged.points + 0.5) * _length(cloud, cell) + cloud.bounds[0])


def prune_octree(cloud: PointCloud, removed: float) -> PointCloud:
    """Quantize with the cell size that removes the given share of the points, within about 1%."""
    fine, coarse = 2.0**-19, 1.0
    for _ in range(16):
        cell = (fine * coarse) ** 0.5
        excess = len(np.unique(_cell_keys(cloud, cell))) / len(cloud) - (1 - removed)
        if abs(excess) < 0.01:
            break
        fine, coarse = (cell, coarse) if excess > 0 else (fine, cell)
    return quantize(cloud, cell)


def quantize_colors(cloud: PointCloud, step: float) -> PointCloud:
    """Round R, G and B to multiples of `step`."""
    return _recolored(cloud, np.rint(_colors(cloud) / step) * step)


def flatten_blocks(cloud: PointCloud, cell: float, strength: float) -> PointCloud:
    """Move colours towards their grid cell's mean."""
    colors = _colors(cloud)
    return _recolored(cloud, colors + strength * (_block_means(cloud, cell, colors)[0] - colors))


def code_colors(cloud: PointCloud, finest: float, step: float) -> PointCloud:
    """Quantise an octree's differences of means, in YCbCr, as G-PCC's RAHT does.

    A difference is rounded to multiples of `step` / √points, so fine detail is lost first.
    """
    colors = _colors(cloud) @ BT709.T
    exact, _ = _block_means(cloud, finest * 2**CODED_LEVELS, colors)
    decoded = exact.copy()
    for level in range(CODED_LEVELS - 1, -1, -1):
        finer, counts = _block_means(cloud, finest * 2**level, colors)
        steps = step / np.sqrt(counts)[:, None]
        decoded += np.rint((finer - exact) / steps) * steps
        exact = finer
    return _recolored(cloud, decoded @ np.linalg.inv(BT709).T)


def blur_colors(cloud: PointCloud, neighbours: int) -> PointCloud:
    """Give each point the mean colour of its nearest points."""
    return _recolored(cloud, _local_means(cloud, _colors(cloud), neighbours))


def smooth(cloud: PointCloud, neighbours: int) -> PointCloud:
    """Blur both positions and colours."""
    means = _local_means(cloud, np.hstack([cloud.points, _colors(cloud)]), neighbours)
    return _recolored(cloud.replace(points=means[:, :3], normals=None), means[:, 3:])


def draco(cloud: PointCloud, bits: int) -> PointCloud:
    """A round trip through the Draco codec, with `bits` per coordinate."""
    import DracoPy

    low = cloud.bounds[0]  # Draco works in float32
    encoded = DracoPy.encode(cloud.points - low, colors=cloud.colors, quantization_bits=bits)
    decoded = DracoPy.decode(encoded)
    colors = None if cloud.colors is None else decoded.colors
    return cloud.replace(points=decoded.points + low, colors=colors, normals=None)


def _block_means(
    cloud: PointCloud, cell: float, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the mean of `values` [N, C] in its grid cell, and that cell's point count."""
    _, block, counts = np.unique(_cell_keys(cloud, cell), return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(block, channel) / counts for channel in values.T], axis=1)
    return means.take(block, axis=0), counts[block]


def _local_means(cloud: PointCloud, values: np.ndarray, neighbours: int) -> np.ndarray:
    tree, means = build_tree(cloud.points), np.empty(values.shape)

    def average(block: Block) -> None:
        near = nearest_in_block(tree, block, min(neighbours, len(cloud))).indices
        means[block.rows] = values.take(near.T, axis=0).mean(axis=0)

    map_blocks(average, tree)
    return means


def _length(cloud: PointCloud, share: float) -> float:
    return share * (cloud.longest_side or 1.0)


def _cells(cloud: PointCloud, cell: float) -> np.ndarray:
    return np.floor((cloud.points - cloud.bounds[0]) / _length(cloud, cell))


def _cell_keys(cloud: PointCloud, cell: float) -> np.ndarray:
    x, y, z = _cells(cloud, cell).astype(np.int64).T
    return x << 42 | y << 21 | z


def _colors(cloud: PointCloud) -> np.ndarray:
    if cloud.colors is None:
        raise InputError(f"{cloud.name}: has no colour to degrade. Choose a geometry distortion.")
    return cloud.colors


def _recolored(cloud: PointCloud, colors: np.ndarray) -> PointCloud:
    return cloud.replace(colors=np.rint(colors).clip(0, 255).astype(np.uint8))
