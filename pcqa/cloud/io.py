"""Reading and writing clouds, whatever their format."""

from collections.abc import Iterable
from pathlib import Path

from pcqa.cloud.ply import read_ply, write_ply
from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError
from pcqa.files import atomic_write

CloudLike = PointCloud | Path | str
SUFFIXES = (".ply",)


def read(path: Path | str) -> PointCloud:
    """Read a cloud from a file."""
    return read_ply(Path(path))


def write(path: Path | str, cloud: PointCloud) -> None:
    """Write a cloud to a new binary PLY file."""
    with atomic_write(Path(path)) as scratch:
        write_ply(scratch, cloud)


def as_cloud(source: CloudLike) -> PointCloud:
    """The cloud itself, or the one in the file."""
    return source if isinstance(source, PointCloud) else read(source)


def is_cloud_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()


def cloud_files(paths: Iterable[Path]) -> list[Path]:
    """`paths`, with each folder replaced by the clouds directly in it, sorted by name."""
    files = []
    for path in paths:
        found = sorted(filter(is_cloud_file, path.iterdir())) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: the folder holds no clouds ({', '.join(SUFFIXES)}).")
        files += found
    return files
