"""A ball that drifts, and viewers who look at known spots on it, written in each log format."""

import json

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

import pcqa
from tests.clouds import sphere

RADIUS, DISTANCE, FRAMES = 0.3, 1.2, 3
NORMALS = sphere(25_000)
TARGETS = np.array([[0.6, 0.0, 0.8], [0.8, 0.6, 0.0]])  # as directions from the ball's centre
STRAY = np.array([0.0, -0.8, -0.6])
TRACKER_ERROR = 1.0  # degrees
STEP = 8  # milliseconds
MARKERS = np.array(
    [[0, -0.25, 1.25]]
    + [[0.3 * np.cos(a), 0.3 * np.sin(a) - 0.25, 1.25] for a in np.arange(8) * np.pi / 4]
)


def centre(frame):
    return np.array([0.1 + 0.05 * frame, 1.2, 0.0])


def write_frames(folder, unit=1.0):
    for frame in range(FRAMES):
        points = (centre(frame) + RADIUS * NORMALS) / unit
        pcqa.write(folder / f"ball_{frame + 8:03}.ply", pcqa.PointCloud(points, NORMALS / 2 + 0.5))


def viewing(viewer, targets=TARGETS):
    """50 samples of settling, then 25 on each target in each frame. Viewer 0 also strays."""
    rng = np.random.default_rng(viewer)
    yaw = int(rng.integers(360))
    turn = Rotation.from_euler("y", yaw, degrees=True)
    looks = [(0, STRAY, 50)] + [(f, target, 25) for f in range(FRAMES) for target in targets]
    looks += [(FRAMES - 1, STRAY, 25)] * (viewer == 0)
    parts = []
    for frame, normal, count in looks:
        spot = turn.apply(centre(frame) + RADIUS * normal)
        towards = -turn.apply(normal)
        sideways = Rotation.from_rotvec(normal * viewer * np.pi / 4).apply(
            np.cross(normal, [1, 1, 1])
        )
        bias = turn.apply(sideways / np.linalg.norm(sideways)) * np.tan(np.radians(TRACKER_ERROR))
        direction = towards + bias + rng.normal(0, 0.002, (count, 3))
        part = pd.DataFrame(direction, columns=[f"direction_{a}" for a in "xyz"])
        part[[f"origin_{a}" for a in "xyz"]] = spot - DISTANCE * towards
        parts.append(part.assign(frame=frame + 8))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(
        time_ms=5000 + STEP * table.index,
        viewer=f"{viewer:03}",
        stimulus="H1_C0_R0",
        yaw=yaw,
        error=TRACKER_ERROR,
        valid=(table.index != 60).astype(int),
    )


def write_profile(path, accuracies):
    """A GazeMetrics summary. A marker whose accuracy is None failed."""
    heading = "TargetID, " + "".join(f"LocalMarkerPosition.{a}, " for a in "XYZ")
    lines = [heading + "AverageAccuracy, SampleCount, "]
    for number, (marker, accuracy) in enumerate(zip(MARKERS, accuracies, strict=True), 1):
        cells = [0] * 6 if accuracy is None else [number, *marker, accuracy, 240]
        lines.append("".join(f"{cell}, " for cell in cells))
    path.write_text("\n".join(lines) + "\n")


def write_qava_log(folder, table):
    """The viewing as QAVA-DPC records it: after a dummy, with a pause, and left unclosed."""

    def record(row, index, shown=True):
        eye = {
            "eye_data_validata_bit_mask": 3 * row.valid,
            "gaze_origin_mm": {"x": 0, "y": 0, "z": 0},
            "gaze_direction_normalized": {"x": 0.1, "y": -0.2, "z": 0.97},
        }
        data = {"timestamp": row.time_ms, "verbose_data": {"combined": {"eye_data": eye}}}
        return {
            "pcname": f"D:\\study\\{row.stimulus}\\ball_{row.frame:03}.cwipcdump" * shown,
            "pcIndex": index,
            "rotation_matrix": row.yaw,
            "eye_data_cwi": data,
        } | {
            f"gaze_{name}_global_combined": {a: getattr(row, f"{name}_{a}") for a in "xyz"}
            for name in ("origin", "direction")
        }

    rows = list(table.itertuples())
    records = [{}, *(record(row, 1) for row in rows[:7]), *(record(r, 2, False) for r in rows[:3])]
    records += [record(row, 2) for row in rows]
    viewer = table.viewer[0]
    own = folder / f"user_{viewer}"
    own.mkdir(parents=True)
    text = "[\n" + "".join(json.dumps(item) + ",\n" for item in records)
    (own / f"20230317-2301_{viewer}_A.json").write_text(text)
    profile = own / f"20230317-2305_{viewer}_A_H1_C0_R0_2_experiment_data_metrics.csv"
    write_profile(profile, [TRACKER_ERROR] * 9)
    return profile
