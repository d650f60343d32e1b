"""Small seeded clouds for the full-reference metrics, and the official programs' scores."""

import json
from functools import cache

import numpy as np

from pcqa import PointCloud
from pcqa.metrics.compare import cached
from tests.clouds import sphere

DISTORTIONS = "gpcc_low", "gpcc_high", "geonoise", "colnoise", "down", "dups"
ORACLE_PAIRS = [f"{content}_{each}" for content in ("loot", "bag") for each in DISTORTIONS]


def ball(count=3000, *, noise=0.0, color_noise=0.0, voxels=False, seed=1):
    """A sphere of radius 20 that touches the coordinate planes, with smooth colours."""
    rng, unit = np.random.default_rng(seed), sphere(count)
    points = 20 * unit + 20 + rng.normal(0, noise, unit.shape)
    colors = 128 + 90 * np.sin(5 * unit) + rng.normal(0, color_noise, unit.shape)
    return PointCloud(np.rint(points) if voxels else points, colors.clip(0, 255).astype(np.uint8))


def plane(color=(100, 100, 100), height=0.0, side=20):
    x, y = np.mgrid[:side, :side].reshape(2, -1)
    normals = np.tile([0, 0, 1], (len(x), 1))
    return PointCloud(np.c_[x, y, 0 * x + height], np.tile(color, (len(x), 1)), normals)


@cache
def oracle_cloud(shared, name):
    return cached(shared / "oracle" / name)


def oracle_entry(shared, name):
    pairs = json.loads((shared / "oracle" / "expected.json").read_text())["pairs"]
    return next(pair for pair in pairs if pair["distorted"] == f"{name}.ply")


def oracle_pair(shared, name):
    entry = oracle_entry(shared, name)
    return oracle_cloud(shared, entry["reference"]), shared / "oracle" / entry["distorted"], entry
