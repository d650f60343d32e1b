from pathlib import Path
from typing import Literal

from pcqa_cli.output import TABLE, Output
from pcqa_cli.sequences import FrameOptions

ALL_FRAMES = FrameOptions()


def siti(
    sequences: list[Path],
    /,
    *,
    size: int = 1024,
    point_size: int | None = None,
    up: Literal["x", "y", "z"] = "y",
    frame_options: FrameOptions = ALL_FRAMES,
    output_format: Output = TABLE,
) -> None:
    """Measure the spatial and temporal information (SI, TI) of sequences.

    Each is the largest over all frames and four side views.

    Args:
        sequences: Folders of numbered frames.
        size: Pixels along the longest side of the box around all frames.
        point_size: The width of a point, in pixels. By default just enough to close the surface.
        up: The clouds' vertical axis.
    """
    import numpy as np

    from pcqa.sequences.siti import siti as measure

    frames = frame_options.selection
    timelines = [measure(s, frames, size=size, point_size=point_size, up=up) for s in sequences]
    summary = [
        {"sequence": timeline.name, "frames": len(timeline.frames)}
        | {key: float(np.fmax.reduce(timeline.series(key))) for key in timeline.keys}
        for timeline in timelines
    ]
    document = [
        row | {"frames": timeline.to_dict()["frames"]}
        for row, timeline in zip(summary, timelines, strict=True)
    ]
    frame_options.report(timelines, document, output_format, summary=summary)
