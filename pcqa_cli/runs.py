"""The files of a run's folder. Reading them needs neither torch nor Hydra."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pcqa.errors import InputError
from pcqa.files import require_format, write_json

FORMAT = 1

JOB = "job.json"  # written first: `Job.description`
CONFIG = "config.yaml"
FAILURE = "failure.json"  # {error}, until the job is tried again
RESUME = "resume.ckpt"  # while training
MODEL = "model.ckpt"
PREDICTIONS = "predictions.csv"  # name, content, distortion, mos, prediction
DETAILS = "details.csv"  # name, then what else is known: predicted_distortion, rank_<association>
SCATTER = "scatter.png"
RESULTS = "results.json"  # written last: it marks the run finished


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    write_json(path, {"format": FORMAT, **record}, replace=True)


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        require_format(path, record["format"], FORMAT)
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path}: is damaged, or was not written by pcqa.") from error
    return record
