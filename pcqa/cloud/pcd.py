"""PCD files of the Point Cloud Library: text, binary and compressed."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pcqa.cloud.point_cloud import PointCloud
from pcqa.cloud.records import (
    MAX_HEADER_BYTES,
    POINT,
    cloud_from,
    damaged,
    library_errors,
    parse_rows,
    require_count,
    require_held,
)

LZF_BEST_RATIO = 88  # three bytes stand for 264 at most


def read_pcd(path: Path) -> PointCloud:
    """The file's points, without those that PCD marks as unmeasured by a NaN."""
    with path.open("rb") as file:
        with library_errors(path, "valid PCD"):
            dtype, count, encoding = _read_header(file)
        require_count(count, path)
        size = path.stat().st_size - file.tell()
        if encoding == "ascii":
            values = sum(int(np.prod(dtype[name].shape)) for name in dtype.names or ())
            require_held(size, 2 * values * count - 1, "bytes of data or more", path)
            columns = _parse_text(file, dtype, count, path)
        elif encoding == "binary":
            require_held(size, count * dtype.itemsize, "bytes of data", path)
            rows = np.fromfile(file, dtype, count)
            columns = {name: rows[name] for name in dtype.names or ()}
        else:
            columns = _decompress(file.read(), dtype, count, path)
    columns = {name: values for name, values in columns.items() if values.ndim == 1}
    holes = np.zeros(count, bool)
    for axis in columns.keys() & POINT:
        holes |= np.isnan(columns[axis])
    return cloud_from({name: values[~holes] for name, values in columns.items()}, path)


def _read_header(file: BinaryIO) -> tuple[np.dtype, int, str]:
    """The type of a point, their number and their encoding."""
    entries: dict[str, list[str]] = {}
    while "data" not in entries:
        line = file.readline(MAX_HEADER_BYTES)
        if not line or file.tell() > MAX_HEADER_BYTES:
            raise ValueError("the header has no DATA line")
        key, *values = line.decode("latin-1").lower().split() or [""]
        entries[key] = values
    if absent := {"fields", "type"} - entries.keys():
        raise ValueError(f"the header has no {min(absent).upper()} line")
    names = entries["fields"]
    sizes, counts = entries.get("size", "4" * len(names)), entries.get("count", "1" * len(names))
    if not 0 < len(names) == len(entries["type"]) == len(sizes) == len(counts):
        raise ValueError("FIELDS, SIZE, TYPE and COUNT differ in length")
    fields = []
    for i, (name, kind) in enumerate(zip(names, entries["type"], strict=True)):
        if (
            kind not in ("f", "i", "u")
            or sizes[i] not in ("1", "2", "4", "8")
            or int(counts[i]) < 1
        ):
            raise ValueError(f"field {name} has no valid type")
        shape = () if int(counts[i]) == 1 else (int(counts[i]),)
        fields.append((f"_{i}" if name == "_" else name, f"<{kind}{sizes[i]}", shape))
    if entries["data"] not in (["ascii"], ["binary"], ["binary_compressed"]):
        raise ValueError("DATA is not ascii, binary or binary_compressed")
    grid = int(entries.get("width", "0")[0]) * int(entries.get("height", "1")[0])
    return np.dtype(fields), int(entries.get("points", [str(grid)])[0]), entries["data"][0]


def _parse_text(file: BinaryIO, dtype: np.dtype, count: int, path: Path) -> dict[str, np.ndarray]:
    """Some writers declare packed colours as floats, yet print the integer that they pack."""
    names = dtype.names or ()
    packed = [name for name in names if name in ("rgb", "rgba") and dtype[name] == np.float32]
    exact = np.dtype([(name, float if name in packed else dtype[name]) for name in names])
    rows = parse_rows(file, exact, path, max_rows=count + 1)  # type: ignore[arg-type]
    require_held(len(rows), count, "points", path)
    if len(rows) > count:
        raise damaged(path, f"holds more than the {count:,} points in its header")
    columns = {name: rows[name] for name in names}
    for name in packed:
        printed_as_integer = (rows[name] == np.floor(rows[name].clip(0, 2**32 - 1))).all()
        with np.errstate(over="ignore"):
            columns[name] = rows[name].astype(np.uint32 if printed_as_integer else np.float32)
    return columns


def _decompress(data: bytes, dtype: np.dtype, count: int, path: Path) -> dict[str, np.ndarray]:
    """Two sizes, then an LZF stream that holds one whole field after another."""
    import lzf

    require_held(len(data), 8, "bytes of data or more", path)
    packed, size = struct.unpack_from("<II", data)
    require_held(len(data) - 8, packed, "bytes of data", path)
    if size != count * dtype.itemsize or size > LZF_BEST_RATIO * packed:
        raise damaged(path, f"its compressed data cannot hold the {count:,} points in its header")
    with library_errors(path, "valid PCD"):
        raw = lzf.decompress(data[8 : 8 + packed], size) or b""
    require_held(len(raw), size, "bytes of data", path)
    return {
        name: np.frombuffer(raw, type_, count, offset * count)
        for name, (type_, offset, *_) in (dtype.fields or {}).items()
    }
