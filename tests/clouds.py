"""Seeded point sets that stress the kernels."""

import numpy as np


def sphere(count, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _awkward(rng):
    cube = rng.random((1500, 3))
    return {
        "volume": cube,
        "surface": sphere(1500),
        "voxels": rng.permutation(np.unique(np.rint(sphere(4000) * 10), axis=0)),
        "flat": cube * [1, 1, 0],
        "collinear": cube[:, :1] * [1, 2, 3],
        "duplicates": np.where(rng.random((1500, 1)) < 0.8, 0.5, cube),
        "one position": np.ones((300, 3)),
        "uneven": sphere(1500) * np.exp(rng.uniform(-12, 3, (1500, 1))),
        "outliers": np.vstack([cube, [[1e9, 0, 0], [0, -1e7, 1e7]]]),
        "georeferenced": cube + np.array([6e5, 5e6, 100]),
    }


AWKWARD = _awkward(np.random.default_rng(1))
