"""No-reference scores of a sequence, one frame in memory at a time."""

from pathlib import Path

from pcqa.metrics.registry import Scale
from pcqa.progress import track
from pcqa.scoring.score import ModelLike, as_predictor, score
from pcqa.sequences.frames import find_frames
from pcqa.sequences.timeline import Timeline


def score_sequence(
    folder: Path | str,
    model: ModelLike = None,
    passes: int | None = None,
    frames: range | None = None,
) -> Timeline:
    """Each frame's `pcqa.score`, under the key "score"."""
    predictor = as_predictor(model)
    timeline = Timeline(str(folder), {"score": Scale(True, *predictor.card.scale)})
    for number, path in track(find_frames(folder, frames).items(), "Scoring frames"):
        timeline.frames[number] = {"score": score(path, predictor, passes).score}
    return timeline
