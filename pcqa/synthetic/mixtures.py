"""Random degradations of a reference, for training a general model."""

from collections.abc import Callable

import numpy as np

from pcqa.cloud.merge import merge_duplicates
from pcqa.cloud.point_cloud import PointCloud
from pcqa.geometry.nearest import nearest
from pcqa.geometry.tree import build_tree
from pcqa.synthetic import codecs
from pcqa.synthetic import degradations as degrade

NOISY_SHARE = 0.25  # of the degraded clouds get faint noise of each kind on top
KINDS = (
    "none",
    "octree",
    "color_codec",
    "octree_codec",
    "facet_codec",
    "surface_codec",
    "draco",
    "color_quantization",
    "blocks",
    "blur",
    "color_noise",
    "geometry_noise",
    "geometry_noise+color_noise",
    "downsampling",
)


class Mixer:
    """Degrades one reference. Strengths run from barely visible to ruinous, in point spacings."""

    def __init__(self, reference: PointCloud, rng: np.random.Generator) -> None:
        self.reference, self.rng = reference, rng
        tree = build_tree(reference.points)
        gaps = np.sqrt(nearest(tree, tree, min(4, len(reference))).squared[:, -1])
        self.spacing = float(np.median(gaps)) or reference.longest_side / 1024

    def __call__(self, kind: str) -> PointCloud:
        cloud, strength = self.reference, self.rng.random()
        for name in kind.split("+"):
            step: Callable[[PointCloud, float], PointCloud] = getattr(self, f"_{name}")
            cloud = step(cloud, strength)
        # Were faint noise seen on clean clouds alone, it would pass for a sign of quality.
        for noise, most in ((self._geometry_noise, 0.35), (self._color_noise, 0.6)):
            if kind != "none" and self.rng.random() < NOISY_SHARE:
                cloud = noise(cloud, most * self.rng.random())
        return cloud.replace(points=cloud.points.astype(np.float32), normals=None)

    def _between(self, strength: float, mild: float, severe: float) -> float:
        """Near the given strength, so that a mixture's parts vary but stay of a kind."""
        return mild * (severe / mild) ** float(np.clip(strength + self.rng.normal(0, 0.12), 0, 1))

    def _length(self, strength: float, mild: float, severe: float) -> float:
        return self._between(strength, mild, severe) * self.spacing / self.reference.longest_side

    def _voxelised(self, cloud: PointCloud) -> PointCloud:
        origin = self.reference.bounds[0]
        voxels = np.rint((cloud.points - origin) / self.spacing)
        return merge_duplicates(cloud.replace(points=voxels * self.spacing + origin))

    def _none(self, cloud: PointCloud, strength: float) -> PointCloud:
        return cloud

    def _octree(self, cloud: PointCloud, strength: float) -> PointCloud:
        return degrade.quantize(cloud, self._length(strength**1.5, 1.02, 9))

    def _color_codec(self, cloud: PointCloud, strength: float) -> PointCloud:
        code = codecs.lifting if self.rng.random() < 0.6 else codecs.raht
        finest = self.spacing / cloud.longest_side
        return code(cloud, finest, self._between(strength**0.7, 5, 500))

    def _octree_codec(self, cloud: PointCloud, strength: float) -> PointCloud:
        return self._color_codec(self._octree(cloud, strength), 0.8 * strength)

    def _facet_codec(self, cloud: PointCloud, strength: float) -> PointCloud:
        """Like G-PCC with trisoup geometry."""
        facets = codecs.trisoup(cloud, self._length(strength, 3, 36))
        return self._color_codec(self._voxelised(facets), strength)

    def _surface_codec(self, cloud: PointCloud, strength: float) -> PointCloud:
        """Like V-PCC: still dense, but smoother, displaced and poorer in colour."""
        coded = degrade.smooth(
            self._color_codec(cloud, strength), round(self._between(strength, 1.2, 50))
        )
        deviation, wavelength = self._length(strength, 0.1, 2), self._length(strength, 30, 90)
        return self._voxelised(degrade.warp(coded, deviation, wavelength, self.rng))

    def _draco(self, cloud: PointCloud, strength: float) -> PointCloud:
        return codecs.draco(cloud, max(round(-np.log2(self._length(strength, 0.4, 8))), 3))

    def _color_quantization(self, cloud: PointCloud, strength: float) -> PointCloud:
        return degrade.quantize_colors(cloud, self._between(strength, 4, 80))

    def _blocks(self, cloud: PointCloud, strength: float) -> PointCloud:
        return degrade.flatten_blocks(
            cloud, self._length(strength, 2, 32), self._between(strength, 0.6, 1)
        )

    def _blur(self, cloud: PointCloud, strength: float) -> PointCloud:
        return degrade.blur_colors(cloud, round(self._between(strength, 3, 120)))

    def _color_noise(self, cloud: PointCloud, strength: float) -> PointCloud:
        deviation = self._between(strength, 1.5, 45)
        if self.rng.random() < 0.35:
            return degrade.gaussian_color_noise(cloud, deviation, self.rng)
        return degrade.color_noise(cloud, self.rng.uniform(0.3, 1), round(2 * deviation), self.rng)

    def _geometry_noise(self, cloud: PointCloud, strength: float) -> PointCloud:
        return degrade.geometry_noise(cloud, self._length(strength, 0.12, 7), self.rng)

    def _downsampling(self, cloud: PointCloud, strength: float) -> PointCloud:
        return degrade.downsample(cloud, 1 - self._between(strength, 0.9, 0.04), self.rng)
