"""Which files the viewers saw, and where their points stood in the room."""

from pathlib import Path

import numpy as np
import pandas as pd

from pcqa.attention.maps import saliency_file
from pcqa.attention.settings import Placement
from pcqa.cloud.io import cloud_files, is_cloud_file
from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError
from pcqa.sequences.frames import find_frames
from pcqa.tables import name_key

LARGEST_SIDE = 50.0  # metres; a larger cloud is taken to be in voxels or millimetres


def placed_points(cloud: PointCloud, placement: Placement) -> np.ndarray:
    """The cloud's points [N, 3] in metres."""
    if placement.scale is None and cloud.longest_side > LARGEST_SIDE:
        raise InputError(
            f"{cloud.name}: spans {cloud.longest_side:g} units, which are hardly metres. Give "
            f"--scale, the metres per unit: {1.8 / cloud.longest_side:.3g} would make it 1.8 m."
        )
    if placement == Placement():
        return cloud.points
    mirror = np.array([-1 if placement.mirror_x else 1, 1, 1])
    return cloud.points * (mirror * (placement.scale or 1.0)) + placement.offset


def find_stimuli(root: Path, names: list[str]) -> dict[str, Path]:
    """Each stimulus's folder of frames, or still cloud, in `root`. An only one may be `root`."""
    entries = sorted(root.iterdir()) if root.is_dir() or not root.exists() else []
    clouds = list(filter(is_cloud_file, entries))
    folders = [entry for entry in entries if entry.is_dir()]
    by_name = {name_key(entry.name): entry for entry in clouds + folders}
    found = {name: by_name.get(name_key(name)) for name in names}
    if len(names) == 1 and not found[names[0]] and (clouds or root.is_file()):
        return {names[0]: root}
    if missing := [name or "(unnamed)" for name in names if not found[name]]:
        raise InputError(
            f"{root}: holds no folder or cloud named {', '.join(missing[:5])}. Add one for each "
            "stimulus, or choose the ones that you have with --stimuli."
        )
    return {name: path for name, path in found.items() if path}


def frame_files(source: Path) -> list[Path]:
    """A still cloud, or a folder's clouds by frame number."""
    files = cloud_files([source])
    return files if len(files) == 1 else list(find_frames(source).values())


def map_files(maps: Path, files: list[Path]) -> list[Path]:
    """The map of each of `files`: those in the folder `maps`, or that file for an only one."""
    if not maps.is_dir() and len(files) > 1:
        raise InputError(
            f"{maps}: is not a folder. For {len(files)} frames, give a folder of maps."
        )
    found = [saliency_file(maps, file) for file in files] if maps.is_dir() else [maps]
    for path, file in zip(found, files, strict=True):
        if not path.is_file():
            raise InputError(f"{path}: does not exist. Give the map that belongs to {file}.")
    return found


def match_frames(frames: pd.Series, source: Path, files: list[Path]) -> pd.Series:
    """For each of `Viewing.frame`'s values, its position in `files`."""
    by_stem = {name_key(file.name): position for position, file in enumerate(files)}
    numbers = list(find_frames(source)) if len(files) > 1 else []

    def position(frame: str | int) -> int:
        if not isinstance(frame, str):
            if 0 <= frame < len(files):
                return frame
        elif name_key(frame) in by_stem:
            return by_stem[name_key(frame)]
        elif frame.isdecimal() and int(frame) in numbers:
            return numbers.index(int(frame))
        elif frame == "" and len(files) == 1:
            return 0
        if frame == "":
            raise InputError(f"{source}: holds many clouds, but the logs name no frame. Give one.")
        raise InputError(
            f"{source}: lacks frame {frame} of the logs; it holds {files[0].name} to "
            f"{files[-1].name}. Give the frames that were shown."
        )

    return frames.map({frame: position(frame) for frame in frames.unique()}).astype(int)
