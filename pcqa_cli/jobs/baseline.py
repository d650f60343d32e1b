"""Testing a metric on the networks' folds, with its regressor fitted to each where it has one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig

from datamodules.catalogue import Catalogue, Stimulus
from datamodules.datasets.locate import files_under
from datamodules.datasets.registry import PUBLIC
from datamodules.folds import shared_contents
from pcqa.errors import InputError
from pcqa.files import content_digest
from pcqa.sequences.pooling import POOLINGS
from pcqa.statistics.scales import rescale
from pcqa_cli.jobs.cloud_pairs import cloud_pairs
from pcqa_cli.jobs.feature_table import features_of
from pcqa_cli.jobs.job import Job
from pcqa_cli.jobs.measurements import Measurement, Measurer
from pcqa_cli.jobs.metric_choice import choose_metric
from pcqa_cli.jobs.planning import folder_digest
from pcqa_cli.jobs.results import write_results
from pcqa_cli.jobs.tracking import log_results, wandb_run

SHIPPED_WITH = {"pointpca_plus": ("sjtu", "wpc", "mpccd", "basics")}  # what its model was fitted to


@dataclass(frozen=True)
class Findings:
    """`write_results`' arguments."""

    predictions: list[float]
    seen: set[str]
    extra: dict[str, Any]
    details: dict[str, Any] = field(default_factory=dict)


class Baseline:
    """`evaluate.py metric=NAME`"""

    ablation = selection = "none"
    needs_validation = False

    def __init__(self, config: DictConfig) -> None:
        self.choice = choice = choose_metric(config)
        self.name = choice.name
        metrics = choice.metric, *choice.together
        self.needs_references = not choice.tables and any(m.needs_reference for m in metrics)
        self.measurer = Measurer(
            Path(config.cache_dir),
            choice.metric,
            choice.together,
            choice.options,
            features=choice.regressor is not None,
        )
        options = choice.options.get(choice.metric.name, {})
        self.identity: dict[str, Any] = {
            "metric": choice.name,
            "regressor": choice.regressor or "none",
            "features": [content_digest(table) for table in choice.tables] or "measured",
            "peak": choice.peak,
            **{f"options.{name}": value for name, value in options.items()},
            "pooling": choice.pooling,
            "weighting": config.weighting,
        }
        if maps := choice.saliency_maps:
            self.identity["saliency_maps"] = folder_digest(
                maps, files_under(maps), Path(config.cache_dir)
            )

    def run(self, job: Job) -> None:
        if not job.split.test[0].path.is_dir() and self.choice.pooling != "mean":
            raise InputError(
                f"{job.test_catalogue.name} has no frames to pool. Leave pooling unset."
            )
        findings = self._fit(job, name) if (name := self.choice.regressor) else self._score(job)
        with wandb_run(job) as run:
            results = write_results(job, **vars(findings))
            if run is not None:
                log_results(run, job, results, findings.predictions)

    def _score(self, job: Job) -> Findings:
        """The metric's own score, pooled over the frames of a sequence."""
        choice = self.choice
        seen = _seen_by_shipped_model(self.name, job.test_catalogue)
        key, scale = self.name + choice.weighting.value, choice.metric.scores[self.name]
        measured = self._measure(job.split.test)
        series = [np.array([frame[key] for frame in frames]) for frames in measured]
        scores = [POOLINGS[choice.pooling](each, scale) for each in series]
        extra = {
            "higher_is_better": scale.higher_is_better,
            "train_count": 0,
            "infinite": int(np.isinf(scores).sum()),
            "estimated_normals": any(f["estimated_normals"] for each in measured for f in each),
        }
        details = {}
        if job.split.test[0].path.is_dir():
            details["frames"] = [len(each) for each in series]
            details["undefined_frames"] = [np.isnan(each).sum() for each in series]
        return Findings(scores, seen & {s.content for s in job.split.test}, extra, details)

    def _fit(self, job: Job, regressor: str) -> Findings:
        """Everything, down to the imputing and scaling, is learned from the training stimuli."""
        from pcqa.learning.regressors import make_regressor

        train, test = self._ready_features(job) if self.choice.tables else self._features(job)
        model = make_regressor(regressor, job.config.seed)
        model.fit(train, [stimulus.mos for stimulus in job.split.train])
        scores = rescale(model.predict(test), job.catalogue.scale, job.test_catalogue.scale)
        learned = [stimulus.content for stimulus in job.split.train]
        seen = shared_contents(job.catalogue.name, learned, job.test_catalogue.name, job.split.test)
        extra = {
            "higher_is_better": True,
            "regressor": regressor,
            "training_labels": job.catalogue.labels,
        }
        details = {"imputed_features": (~np.isfinite(test)).sum(axis=1)}
        return Findings(scores.tolist(), set(seen), extra, details)

    def _features(self, job: Job) -> Sequence[np.ndarray]:
        """[S, F] for the training and for the test stimuli."""
        stimuli = *job.split.train, *job.split.test
        if sequence := next((s.path for s in stimuli if s.path.is_dir()), None):
            raise InputError(
                f"{sequence}: is a sequence, and {self.name} is fitted to still clouds. Choose a "
                "metric that needs no fitting, or give pooled features as features=FILE."
            )
        key = "features" + self.choice.weighting.value
        features = np.array([still[key] for (still,) in self._measure(stimuli)])
        return np.split(features, [len(job.split.train)])

    def _ready_features(self, job: Job) -> Sequence[np.ndarray]:
        first, last = self.choice.tables[0], self.choice.tables[-1]
        train = test = features_of(job.catalogue, first)
        if job.test_catalogue is not job.catalogue:
            test = features_of(job.test_catalogue, last)
        if not train.columns.str.casefold().equals(test.columns.str.casefold()):
            raise InputError(f"{last}: its columns are not those of {first}. Make them agree.")
        sides = (train, job.split.train), (test, job.split.test)
        return [table.loc[[s.name for s in stimuli]].to_numpy() for table, stimuli in sides]

    def _measure(self, stimuli: Sequence[Stimulus]) -> list[list[Measurement]]:
        """For each stimulus, that of each frame."""
        peak_of = cache(self.measurer.peak)
        frames = []
        for stimulus in stimuli:
            pairs, peak = cloud_pairs(stimulus, self.choice.saliency_maps), self.choice.peak
            if peak is None and stimulus.path.is_dir():  # a sequence has one peak
                peak = max(peak_of(pair.reference.path) for pair in pairs)
            frames.append([pair._replace(peak=peak) for pair in pairs])
        measured = self.measurer.measure([pair for pairs in frames for pair in pairs])
        return [[measured[pair] for pair in pairs] for pairs in frames]


def _seen_by_shipped_model(name: str, catalogue: Catalogue) -> set[str]:
    """The contents that it was fitted to. A dataset with no others cannot test it."""
    seen: set[str] = set()
    for dataset in SHIPPED_WITH.get(name, ()):
        learned = PUBLIC[dataset].contents
        seen.update(shared_contents(dataset, learned, catalogue.name, catalogue.stimuli))
    if seen == {stimulus.content for stimulus in catalogue.stimuli}:
        raise InputError(
            f"The {name} model that ships was fitted to the contents of {catalogue.name}, so they "
            "cannot test it. Leave regressor unset, which fits one to each fold."
        )
    return seen
