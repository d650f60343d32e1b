"""LAS, LAZ and Draco files, through their own libraries."""

from pathlib import Path

import numpy as np

from pcqa.cloud.point_cloud import PointCloud
from pcqa.cloud.records import COLOR, assemble, library_errors, require_count, require_held

CHUNK = 1_000_000  # memory grows with the points that a file holds, not with those that it promises


def read_las(path: Path) -> PointCloud:
    """Scaled and offset in float64. Colours that are all zero were never filled in."""
    import laspy

    points, colors = [], []
    with library_errors(path, "valid LAS"), laspy.open(path, read_evlrs=False) as file:
        header = file.header
        if not header.are_points_compressed:
            size = path.stat().st_size - header.offset_to_point_data
            require_held(
                max(size, 0) // header.point_format.size, header.point_count, "points", path
            )
        require_count(header.point_count, path)
        for chunk in file.chunk_iterator(CHUNK):
            points.append(np.stack([chunk.x, chunk.y, chunk.z], axis=1))
            if "red" in header.point_format.dimension_names:
                colors.append(np.stack([chunk[name] for name in COLOR], axis=1))
    require_held(sum(map(len, points)), header.point_count, "points", path)
    has_color = any(chunk.any() for chunk in colors)
    return assemble(np.vstack(points), np.vstack(colors) if has_color else None, None, path)


def read_draco(path: Path) -> PointCloud:
    import DracoPy

    with library_errors(path, "valid Draco"):
        decoded = DracoPy.decode(path.read_bytes())
        normal = decoded.get_attribute_by_type(DracoPy.AttributeType.NORMAL)
        points, colors = np.asarray(decoded.points), decoded.colors
    colors = None if colors is None else colors[:, :3]
    return assemble(points, colors, normal and normal["data"], path)
