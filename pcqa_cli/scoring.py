"""`pcqa score`: the batch, its pictures and its table."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pcqa.cloud.io import cloud_files, read
from pcqa.errors import InputError
from pcqa.files import require_new
from pcqa.preparation.pictures import save_views
from pcqa.preparation.settings import FULL_VIEWS
from pcqa.progress import track
from pcqa.scoring.predictor import Predictor
from pcqa.scoring.score import Score, score
from pcqa_cli.errors import USER_ERRORS, report_error
from pcqa_cli.output import Output
from pcqa_cli.saliency import load_saliency
from pcqa_cli.sequences import FrameOptions


def run_scores(
    clouds: Sequence[Path],
    predictor: Predictor,
    passes: int | None,
    pictures: Path | None,
    output_format: Output,
) -> int:
    """Report each bad file, score the rest, and return the exit status."""
    files, failed = [], False
    for path in clouds:
        try:
            files += cloud_files([path])
        except USER_ERRORS as error:
            report_error(error)
            failed = True
    picture_paths = _picture_paths(files, pictures) if pictures else {}
    scores = []
    for file in track(files, "Scoring"):
        try:
            cloud = read(file)
            scores.append(score(cloud, predictor, passes))
        except USER_ERRORS as error:
            report_error(error)
            continue
        if picture_paths:
            # A model without saliency of its own is drawn with the weight-free one.
            saliency = predictor.saliency or load_saliency("spectral")
            save_views(
                picture_paths[file], cloud, predictor.card.preparation.views or FULL_VIEWS, saliency
            )
    rows = [_csv_row(each) if output_format.csv else _row(each) for each in scores]
    if scores or output_format.json:
        output_format.show([asdict(each) for each in scores], rows, _note(predictor))
    return int(failed or len(scores) < len(files))


def run_sequence_scores(
    folders: Sequence[Path],
    predictor: Predictor,
    passes: int | None,
    options: FrameOptions,
    output_format: Output,
) -> None:
    from pcqa.sequences.score import score_sequence

    timelines = [score_sequence(folder, predictor, passes, options.selection) for folder in folders]
    about = {
        "scale": predictor.card.scale,
        "model": predictor.name,
        "labels": predictor.card.labels,
    }
    document = [{"sequence": each.name, **about, **each.to_dict()} for each in timelines]
    options.report(timelines, document, output_format, _note(predictor))


def _picture_paths(files: Sequence[Path], folder: Path) -> dict[Path, Path]:
    owners: dict[Path, Path] = {}
    for file in files:
        path = folder / f"{file.stem}_views.png"
        require_new(path)
        if path in owners:
            raise InputError(
                f"{owners[path]} and {file} would both be drawn to {path}. Score them apart."
            )
        owners[path] = file
    return {file: path for path, file in owners.items()}


def _row(result: Score) -> dict[str, Any]:
    likely = {"likely distortion": result.distortion} if result.distortion else {}
    return {"cloud": result.cloud, "score": f"{result.score:.2f}"} | likely


def _csv_row(result: Score) -> dict[str, Any]:
    row = asdict(result)
    row["scale_low"], row["scale_high"] = row.pop("scale")
    return row


def _note(predictor: Predictor) -> str:
    card = predictor.card
    origin = "human ratings" if card.labels == "human" else "model-labelled data, not human ratings"
    return (
        f"Scale: {card.scale[0]:g} to {card.scale[1]:g}, higher is better.\n"
        f"Model: {predictor.name}, trained on {origin}."
    )
