"""Which files the viewers saw, and where their points stood in the room."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from pcqa.attention.maps import saliency_file
from pcqa.attention.settings import Placement
from pcqa.cloud.io import cloud_files, is_cloud_file
from pcqa.cloud.point_cloud import PointCloud
from pcqa.errors import InputError
from pcqa.opinion.stimuli import natural_order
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
    """A still cloud, or a folder's clouds with frame 9 before frame 10."""
    return sorted(cloud_files([source]), key=lambda file: natural_order(file.stem))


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
    logged = frames.unique().tolist()
    if len(files) == len(logged) == 1:
        return pd.Series(0, frames.index)
    if "" in logged:
        raise InputError(f"{source}: holds many clouds, but a log names no frame. Give one cloud.")
    by_stem = {name_key(file.name): position for position, file in enumerate(files)}
    by_number = cache(lambda: find_frames(source) if source.is_dir() else {})

    def position(frame: str | int) -> int:
        if isinstance(frame, str):
            if name_key(frame) in by_stem:
                return by_stem[name_key(frame)]
            file = by_number().get(int(frame)) if frame.isdecimal() else None
        else:
            file = dict(enumerate(by_number().values())).get(frame)
        if file is None:
            raise InputError(
                f"{source}: lacks frame {frame} of the logs; it holds {files[0].name} to "
                f"{files[-1].name}. Give the frames that were shown."
            )
        return by_stem[name_key(file.name)]

    return frames.map({frame: position(frame) for frame in logged}).astype(int)
