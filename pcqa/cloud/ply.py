"""PLY files, read by property name."""

from pathlib import Path

import numpy as np
import plyfile

from pcqa.cloud.ply_header import Header, read_header
from pcqa.cloud.point_cloud import PointCloud
from pcqa.cloud.records import (
    COLOR,
    NORMAL,
    POINT,
    cloud_from,
    count_lines,
    damaged,
    library_errors,
    parse_rows,
    require_count,
    require_held,
)
from pcqa.errors import InputError


def read_ply(path: Path) -> PointCloud:
    return cloud_from(read_properties(path), path)


def read_properties(path: Path) -> dict[str, np.ndarray]:
    """The vertices' columns [N] by lower-case name. Text is rounded to its declared type."""
    header = read_header(path)
    vertex = next((element for element in header.elements if element.name == "vertex"), None)
    if vertex is None:
        raise InputError(f"{path}: holds no points.")
    _require_complete(path, header)
    require_count(vertex.count, path)
    if vertex.lists or vertex is not header.elements[0]:  # rare, and slow in any reader
        with library_errors(path, "valid PLY"):
            rows = plyfile.PlyData.read(path, mmap=False)["vertex"].data
        scalars = [name for name in rows.dtype.names if not rows.dtype[name].hasobject]
        return {name.lower(): rows[name] for name in scalars}

    dtype = np.dtype([(name, header.byte_order + type_) for name, type_ in vertex.scalars.items()])
    # A row beyond the last one promised shows that the header does not describe the data.
    wanted = vertex.count + (len(header.elements) == 1)
    if header.is_text:
        rows = _parse_text(path, dtype, header.lines, wanted)
    else:
        rows = np.fromfile(path, dtype, wanted, offset=header.size)
    require_held(len(rows), vertex.count, "points", path)
    if len(rows) > vertex.count:
        raise damaged(path, f"holds more data than the {vertex.count:,} points in its header")
    return {name: rows[name] for name in vertex.scalars}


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


def _require_complete(path: Path, header: Header) -> None:
    """Check the header's counts against the file, so that nothing is allocated on its word."""
    size = path.stat().st_size - header.size
    if not header.is_text:
        require_held(size, sum(e.least_bytes for e in header.elements), "bytes of data", path)
        return
    least = sum(2 * e.count * (len(e.scalars) + len(e.lists)) for e in header.elements) - 1
    if size < least or len(header.elements) > 1:
        rows = sum(element.count for element in header.elements)
        require_held(count_lines(path, header.size), rows, "lines of data", path)
        require_held(size, least, "bytes of data or more", path)


def _parse_text(path: Path, dtype: np.dtype, skip: int, count: int) -> np.ndarray:
    def parse(as_type: np.dtype) -> np.ndarray:
        return parse_rows(path.absolute(), as_type, path, skiprows=skip, max_rows=count)

    try:
        return parse(dtype)
    except InputError:  # scripts often print whole numbers as 255.0
        names = dtype.names or ()
        wide = parse(np.dtype([(name, "f8") for name in names]))
    with np.errstate(invalid="ignore", over="ignore"):
        rows = wide.astype(dtype)
    for name in names:
        if dtype[name].kind != "f" and len(bad := np.flatnonzero(rows[name] != wide[name])):
            value = wide[name][bad[0]]
            raise damaged(
                path, f"point {bad[0] + 1:,} has {name} {value:g}, which is no {dtype[name]}"
            )
    return rows
