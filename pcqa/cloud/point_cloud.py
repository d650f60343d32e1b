"""The cloud that every other part of the library takes."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pcqa.errors import InputError


class PointCloud:
    """Points with optional colours and normals. Treat the arrays as read-only.

    Attributes:
        points: float64 [N, 3], finite, in the file's own unit.
        colors: uint8 [N, 3] RGB, or None. Floating-point input is taken to be on 0–1.
        normals: float32 [N, 3], or None.
        name: the file that it came from, for messages.
    """

    def __init__(
        self,
        points: ArrayLike,
        colors: ArrayLike | None = None,
        normals: ArrayLike | None = None,
        name: str = "cloud",
    ) -> None:
        self.name = name
        self.points = np.ascontiguousarray(points, dtype=np.float64)
        if self.points.size == 0:
            raise InputError(f"{name}: holds no points.")
        self._require_rows("points", self.points)
        if not np.isfinite(self.points).all():
            bad = np.flatnonzero(~np.isfinite(self.points).all(axis=1))
            raise InputError(
                f"{name}: {len(bad):,} of its points have non-finite coordinates, the first at "
                f"index {bad[0]:,}. Remove them."
            )
        self.colors = None if colors is None else self._as_bytes(np.asarray(colors))
        self.normals = None if normals is None else np.ascontiguousarray(normals, dtype=np.float32)
        self._require_rows("colours", self.colors)
        self._require_rows("normals", self.normals)

    @classmethod
    def from_open3d(cls, cloud: Any) -> Self:
        """Convert an `open3d.geometry.PointCloud`."""
        return cls(
            np.array(cloud.points),
            np.asarray(cloud.colors) if cloud.has_colors() else None,
            np.asarray(cloud.normals) if cloud.has_normals() else None,
        )

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"PointCloud({self.name!r}, {len(self):,} points)"

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The bounding box's lowest and highest corner."""
        axes = self.points.T  # NumPy reduces a strided column far faster than an [N, 3] array
        return np.array([axis.min() for axis in axes]), np.array([axis.max() for axis in axes])

    @property
    def longest_side(self) -> float:
        low, high = self.bounds
        return float((high - low).max())

    def replace(self, **changes: Any) -> "PointCloud":
        """A cloud that differs from this one in the given attributes."""
        own = {key: getattr(self, key) for key in ("points", "colors", "normals", "name")}
        return PointCloud(**own | changes)

    def select(self, indices: np.ndarray) -> "PointCloud":
        """The points at `indices`, in that order."""
        points, colors, normals = (
            None if values is None else values.take(indices, axis=0)
            for values in (self.points, self.colors, self.normals)
        )
        return self.replace(points=points, colors=colors, normals=normals)

    def _require_rows(self, what: str, values: np.ndarray | None) -> None:
        if values is not None and values.shape != (len(self.points), 3):
            raise InputError(
                f"{self.name}: {what} must have shape ({len(self.points)}, 3), not {values.shape}."
            )

    def _as_bytes(self, colors: np.ndarray) -> np.ndarray:
        if colors.dtype != np.uint8:
            top = 1 if colors.dtype.kind == "f" else 255
            if not (colors.min() >= 0 and colors.max() <= top):
                raise InputError(
                    f"{self.name}: colours run from {colors.min()} to {colors.max()}. Give "
                    "integers on 0–255 or floating-point values on 0–1."
                )
            colors = np.rint(colors * (255 / top))
        return np.ascontiguousarray(colors, dtype=np.uint8)
