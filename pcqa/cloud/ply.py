"""PLY files, read by property name."""

from pathlib import Path

import numpy as np
import plyfile

from pcqa.cloud.point_cloud import PointCloud

POINT, COLOR, NORMAL = ("x", "y", "z"), ("red", "green", "blue"), ("nx", "ny", "nz")


def read_ply(path: Path) -> PointCloud:
    vertices = plyfile.PlyData.read(path)["vertex"].data

    def columns(names: tuple[str, ...]) -> np.ndarray | None:
        if not set(names) <= set(vertices.dtype.names):
            return None
        return np.stack([vertices[name] for name in names], axis=1)

    return PointCloud(
        np.stack([vertices[n] for n in POINT], axis=1),
        columns(COLOR),
        columns(NORMAL),
        name=str(path),
    )


def write_ply(path: Path, cloud: PointCloud) -> None:
    """Binary little-endian; coordinates are float32 where that loses nothing, else float64."""
    points = cloud.points.astype(np.float32)
    columns = dict(
        zip(POINT, (points if (points == cloud.points).all() else cloud.points).T, strict=True)
    )
    for names, values in ((COLOR, cloud.colors), (NORMAL, cloud.normals)):
        if values is not None:
            columns.update(zip(names, values.T, strict=True))
    vertices = np.rec.fromarrays(list(columns.values()), names=list(columns))  # type: ignore[call-overload]
    plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")], byte_order="<").write(path)
