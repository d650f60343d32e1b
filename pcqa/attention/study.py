"""From a study's logs and frames to a folder of saliency maps, one frame in memory at a time."""

from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from pcqa.attention.dbscan import point_size_of
from pcqa.attention.fusion import fuse_frame
from pcqa.attention.gaze import Gaze, collect_gaze
from pcqa.attention.logs import Logs, read_logs
from pcqa.attention.maps import read_saliency, saliency_file, write_saliency
from pcqa.attention.measures import ATTENTION_FILE, VIEWERS_FILE, spread
from pcqa.attention.overlay import save_overlay
from pcqa.attention.scene import find_stimuli, frame_files, match_frames, placed_points
from pcqa.attention.settings import FixationSettings, MapSettings, Placement
from pcqa.attention.viewing import Fate
from pcqa.cloud.io import read
from pcqa.errors import InputError
from pcqa.files import claim_folder, content_digest
from pcqa.progress import track
from pcqa.tables import write_csv

FORMAT_VERSION = 1
FIXATIONS_FILE = "fixations.csv"
RAY_FATES = [Fate.MISSED.value, Fate.NOISE.value, Fate.KEPT.value]


def map_study(
    logs: Logs,
    frames: Path | str,
    output: Path | str,
    *,
    stimuli: Collection[str] = (),
    fixations: FixationSettings | None = None,
    maps: MapSettings | None = None,
    placement: Placement | None = None,
) -> pd.DataFrame:
    """Write `output/<stimulus>/<frame>.npz` and the study's tables.

    Returns `Gaze.viewings` with every sample's fate. Called again with the same input, it finishes
    what is missing.
    """
    frames, output = Path(frames), Path(output)
    fixations, maps = fixations or FixationSettings(), maps or MapSettings()
    placement = placement or Placement()
    gaze = collect_gaze(read_logs(logs), fixations, stimuli)
    if gaze.rays.empty:
        raise InputError("The logs hold no fixation. `pcqa gaze fixations` shows what was dropped.")

    jobs = []  # everything is checked before the long work starts
    for name, source in find_stimuli(frames, gaze.stimuli).items():
        files, rays = frame_files(source), gaze.rays[gaze.rays.stimulus == name]
        rays = rays.assign(frame=match_frames(rays.frame, source, files))
        jobs.append((name, files, rays, output / _folder_name(name, source)))
    placed_points(read(jobs[0][1][0]), placement)
    settings = asdict(fixations) | asdict(maps) | asdict(placement)
    _claim(output, settings, gaze, [file for _, files, _, _ in jobs for file in files])

    outcomes = []
    for name, files, rays, folder in jobs:
        outputs = [folder / FIXATIONS_FILE, *(saliency_file(folder, file) for file in files)]
        if not all(path.exists() for path in outputs):  # that table is written last
            _map_stimulus(gaze, name, rays, files, folder, maps, placement)
        outcomes.append(pd.read_csv(folder / FIXATIONS_FILE, usecols=["viewing", *RAY_FATES]))
    fates = pd.concat(outcomes).astype(int).groupby("viewing").sum()
    viewings = gaze.viewings.join(fates.reindex(gaze.viewings.index, fill_value=0))
    if not (output / "samples.csv").exists():
        write_csv(output / "samples.csv", viewings)
    return viewings


def _folder_name(stimulus: str, source: Path) -> str:
    name = stimulus or source.resolve().stem
    if name.startswith(".") or Path(name).name != name:
        raise InputError(f"The logs' stimulus {name!r} cannot name a folder. Rename it.")
    return name


def _claim(output: Path, settings: dict[str, object], gaze: Gaze, files: list[Path]) -> None:
    """Take a new or empty folder, or one that holds this very study."""
    frames = [(file.name, content_digest(file)) for file in track(files, "Checking frames")]
    digest = xxhash.xxh3_128(repr(frames).encode())
    for table in (gaze.viewings.drop(columns="log"), gaze.rays):
        digest.update(pd.util.hash_pandas_object(table).to_numpy())
    record = {"version": FORMAT_VERSION, "settings": settings, "input": digest.hexdigest()}
    claim_folder(output / "study.json", record, "logs, frames and settings")


def _map_stimulus(
    gaze: Gaze,
    name: str,
    rays: pd.DataFrame,
    files: list[Path],
    folder: Path,
    settings: MapSettings,
    placement: Placement,
) -> None:
    by_frame, fates = rays.groupby("frame").indices, np.empty(len(rays), object)
    frame_rows, viewer_rows = [], []
    for position, file in enumerate(track(files, folder.name)):
        points = placed_points(read(file), placement)
        if settings.point_size is None:  # a sequence is displayed at one point size
            settings = replace(settings, point_size=max(point_size_of(points), 1e-9))
        own = by_frame.get(position, [])
        fused = fuse_frame(points, rays.iloc[own], settings)
        if not saliency_file(folder, file).exists():
            write_saliency(saliency_file(folder, file), fused.saliency)
        fates[own] = fused.fates
        seen = {viewer: indices for viewer, indices in fused.seen.items() if len(indices)}
        frame_rows.append(
            {
                "frame": file.stem,
                "points": len(points),
                "point_size": settings.point_size,
                "rays": len(own),
                "viewers": len(seen),
                "voi": np.count_nonzero(fused.saliency),
                "noise": fused.noise,
                "eps": fused.eps,
            }
        )
        viewer_rows += [
            (file.stem, viewer, len(indices), spread(points.take(indices, axis=0)))
            for viewer, indices in seen.items()
        ]

    frames = pd.DataFrame(frame_rows)
    busiest = files[frames.voi.argmax()]
    overlay = folder / f"{busiest.stem}.png"
    if not overlay.exists():
        save_overlay(overlay, read(busiest), read_saliency(saliency_file(folder, busiest)))
    fixations = gaze.fixations[gaze.fixations.stimulus == name]
    samples = {fate: rays.samples.where(fates == fate, 0) for fate in RAY_FATES}
    by_fixation = pd.DataFrame(samples).groupby([rays.viewing, rays.fixation]).sum()
    fixations = fixations.join(by_fixation, ["viewing", "fixation"])
    tables = {
        "frames.csv": frames,
        ATTENTION_FILE: pd.DataFrame(viewer_rows, columns=["frame", "viewer", "voi", "spread"]),
        VIEWERS_FILE: _viewers(gaze.viewings[gaze.viewings.stimulus == name], fixations),
        FIXATIONS_FILE: fixations,
    }
    for file_name, table in tables.items():
        if not (folder / file_name).exists():
            write_csv(folder / file_name, table)


def _viewers(viewings: pd.DataFrame, fixations: pd.DataFrame) -> pd.DataFrame:
    """By viewer, the fixations per viewing that hit the cloud and are not noise."""
    kept = fixations.viewing[fixations[Fate.KEPT.value] > 0].value_counts()
    viewings = viewings[viewings.counts]
    per_viewing = viewings.assign(fixations=kept.reindex(viewings.index, fill_value=0))
    return per_viewing.groupby("viewer", as_index=False).fixations.mean()
