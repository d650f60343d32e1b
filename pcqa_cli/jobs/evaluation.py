"""Testing a trained network."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as pl
import wandb
from omegaconf import DictConfig
from scipy.stats import rankdata

from datamodules.cache import Entry, fill_cache
from datamodules.datamodule import CloudDataModule
from datamodules.folds import shared_contents
from pcqa.files import content_digest
from pcqa.scoring.predictor import Prediction
from pcqa.statistics.correlation import agreement
from pcqa.statistics.scales import rescale
from pcqa_cli.jobs.job import Job
from pcqa_cli.jobs.results import write_results
from pcqa_cli.jobs.tracking import log_results, wandb_run
from pcqa_cli.jobs.trainer import check_settings, loader_workers, make_trainer, on_each_device
from pcqa_cli.saliency import saliency_for
from pcqa_models.lightning_module import ScoringModule
from pcqa_models.model import QualityModel, load_model

Entries = Mapping[Path, Entry]


class Evaluation:
    """`evaluate.py checkpoint=FILE`"""

    needs_references = needs_validation = False

    def __init__(self, config: DictConfig) -> None:
        check_settings(config)
        self.checkpoint = Path(config.checkpoint).expanduser()
        self.card = card = load_model(self.checkpoint).card
        self.name, self.ablation, self.selection = card.network, card.ablation, card.selection
        self.identity: dict[str, Any] = {
            "weights": content_digest(self.checkpoint),
            "trained_on": card.dataset,
        }
        self.saliency = saliency_for(
            card, config.saliency_weights and Path(config.saliency_weights)
        )

    def run(self, job: Job) -> None:
        clouds = [stimulus.path for stimulus in job.split.test]
        entries = fill_cache(job.cache_dir, clouds, self.card.preparation, self.saliency)
        on_each_device(job.config, evaluate_checkpoint, job, self.checkpoint, entries)


def evaluate_checkpoint(job: Job, checkpoint: Path, entries: Entries) -> None:
    module = ScoringModule(load_model(checkpoint))
    with wandb_run(job) as run:
        trainer = make_trainer(job)
        predictions = predict_test(trainer, module, job, entries)
        if trainer.is_global_zero:
            finish(job, module.model, predictions, entries, run)


def predict_test(
    trainer: pl.Trainer, module: ScoringModule, job: Job, entries: Entries
) -> list[Prediction]:
    passes = job.config.eval.passes or module.model.card.passes
    data = CloudDataModule(
        entries, scored=job.split.test, passes=passes, workers=loader_workers(job.config)
    )
    trainer.validate(module, datamodule=data, verbose=False)
    return module.predictions


def finish(
    job: Job,
    model: QualityModel,
    predictions: Sequence[Prediction],
    entries: Entries,
    run: wandb.Run | None,
    extra: Mapping[str, Any] | None = None,
) -> None:
    card, stimuli = model.card, job.split.test
    details: dict[str, Any] = {}
    if card.classes:
        details["predicted_distortion"] = [prediction.distortion for prediction in predictions]
    if "associations" in predictions[0].outputs:  # rank 1 is the closest to the fused features
        ranks = rankdata([-p.outputs["associations"] for p in predictions], axis=1)
        names: Any = model.network.associations
        details |= {f"rank_{name}": column for name, column in zip(names, ranks.T, strict=True)}
    seen = shared_contents(card.dataset, card.contents, job.test_catalogue.name, stimuli)
    extra = {
        "accuracy": _accuracy(job, model, predictions),
        "training_labels": card.labels,
        **(extra or {}),
    }
    scores = _scores(job, model, predictions)
    results = write_results(job, scores, details=details, seen=seen, extra=extra)
    if run is not None:
        log_results(run, job, results, scores, [entries[stimulus.path] for stimulus in stimuli])


def figures(job: Job, model: QualityModel, predictions: Sequence[Prediction]) -> dict[str, Any]:
    result = agreement(_scores(job, model, predictions), [s.mos for s in job.split.test])
    return asdict(result) | {"accuracy": _accuracy(job, model, predictions)}


def _scores(job: Job, model: QualityModel, predictions: Sequence[Prediction]) -> list[float]:
    return [rescale(p.score, model.card.scale, job.test_catalogue.scale) for p in predictions]


def _accuracy(job: Job, model: QualityModel, predictions: Sequence[Prediction]) -> float | None:
    """None unless the model knows every tested distortion."""
    truth = [stimulus.distortion for stimulus in job.split.test]
    if not set(truth) <= set(model.card.classes):
        return None
    return float(np.mean([p.distortion == t for p, t in zip(predictions, truth, strict=True)]))
