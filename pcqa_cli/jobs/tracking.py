"""One Weights & Biases run per job."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import wandb
from omegaconf import OmegaConf

from datamodules.cache import Entry
from pcqa.files import value_digest
from pcqa.preparation.pictures import saliency_picture, shrunk, thumbnail
from pcqa_cli import runs
from pcqa_cli.jobs.job import Job, is_first_process
from pcqa_cli.jobs.results import FIGURES

OVERLAYS = 8  # stimuli whose saliency is shown


@contextmanager
def wandb_run(job: Job) -> Iterator[wandb.Run | None]:
    """The run, finished on leaving so that the next job of a sweep gets its own."""
    settings = job.config.logger
    if (
        settings.mode == "disabled"
        or not is_first_process()
        or os.environ.get("LOCAL_RANK", "0") != "0"
    ):
        yield None
        return
    online = settings.mode == "online"
    if not online:
        os.environ["WANDB_ERROR_REPORTING"] = "false"  # else it sends telemetry even when offline
    config: Any = OmegaConf.to_container(job.config)
    with wandb.init(
        mode=settings.mode,
        project=settings.project,
        entity=settings.entity,
        group=job.description["group"],
        name=job.description["name"],
        tags=[job.description["labels"], f"selection={job.description['selection']}"],
        config=config,
        dir=job.folder,
        # A resumed job keeps its run; one begun afresh in the same folder gets another.
        id=value_digest([job.folder.resolve(), (job.folder / runs.JOB).stat().st_mtime_ns])[:16],
        resume="allow" if online else None,
        reinit="create_new",
        settings=wandb.Settings(silent=not online, console="off"),
    ) as run:
        yield run


def log_results(
    run: wandb.Run,
    job: Job,
    results: Mapping[str, Any],
    predictions: Sequence[float],
    entries: Sequence[Entry] = (),
) -> None:
    """The summary figures and a table of predictions, with pictures where `entries` are given."""
    run.summary.update({f"test/{key}": results[key] for key in FIGURES})
    for part in ("last_epoch", "without_shared"):
        run.summary.update(
            {f"{part}/{k}": v for k, v in results.get(part, {}).items() if k in FIGURES}
        )
    stimuli = job.split.test
    rows = [
        [s.name, s.content, s.distortion, s.mos, p]
        for s, p in zip(stimuli, predictions, strict=True)
    ]
    table = wandb.Table(["name", "content", "distortion", "mos", "prediction"], rows)
    media: dict[str, Any] = {
        "predictions": table,
        "scatter": wandb.Image(job.folder / runs.SCATTER),
    }
    if entries:
        table.add_column("cloud", [wandb.Image(shrunk(thumbnail(e.open()), 128)) for e in entries])
    if entries and entries[0].settings.saliency:
        media["saliency"] = [
            wandb.Image(shrunk(saliency_picture(entries[i].open()), 1200), caption=stimuli[i].name)
            for i in range(0, len(entries), -(-len(entries) // OVERLAYS))
        ]
    run.log(media)
