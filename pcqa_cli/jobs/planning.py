"""From a configuration to jobs: their data, names and folders."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, cast

from omegaconf import DictConfig, OmegaConf

from datamodules.cache import remembered_digest
from datamodules.catalogue import Catalogue, Split, Stimulus
from datamodules.datasets import load_catalogue
from datamodules.datasets.custom import usual_scale
from datamodules.demo import load_demo
from datamodules.folds import split_across, split_fold, subset
from pcqa.cloud.io import cloud_files
from pcqa.errors import InputError
from pcqa.files import value_digest
from pcqa.progress import track
from pcqa_cli.jobs.job import Job

# Where and how fast a job runs, which may change between a run and its resumption. Files count by
# their content instead.
INCIDENTAL = re.compile(
    r"fold|group|output_dir|cache_dir|workers|checkpoint|saliency_weights|logger\..*"
    r"|(test_)?dataset\.(root|labels)|trainer\.(accelerator|enable_progress_bar)"
)
# A metric's keys, which its `identity` gives in their resolved form.
METRIC_KEYS = re.compile(
    r"regressor|(test_)?features|peak|options\..*|pooling|weighting|saliency_maps|together"
)


class Method(Protocol):
    """A way to predict the MOS of a job's test stimuli."""

    name: str
    ablation: str
    selection: str
    needs_references: bool
    needs_validation: bool
    identity: dict[str, Any]  # what decides its result besides the configuration

    def run(self, job: Job) -> None:
        """End with `write_results`."""


def plan_jobs(config: DictConfig, method: Method, *, sweep: bool) -> list[Job]:
    """Checks all of the datasets' files before anything runs."""
    resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    config = DictConfig(resolved)
    features = config.get("features") if config.get("metric") else None
    catalogue = test_catalogue = _catalogue(config, config.dataset, method, features)
    across = config.get("test_dataset") is not None
    if config.fold is None:
        config.fold = "all" if config.get("metric") and not across else 1
    splits: dict[int | None, Split]
    if across and config.test_dataset == config.dataset:
        if not sweep:
            raise InputError(
                "test_dataset is the training dataset. Use fold=N to divide one dataset."
            )
        print(f"Skipping {catalogue.name} against itself.", file=sys.stderr)
        return []
    if across:
        test_catalogue = _catalogue(
            config, config.test_dataset, method, features and config.test_features
        )
        splits = {None: split_across(catalogue, test_catalogue, validation=method.needs_validation)}
    else:
        splits = _splits(catalogue, config.fold, method.needs_validation)

    settings = _settings(config) | dict(method.identity)
    stimuli = [*catalogue.stimuli, *test_catalogue.stimuli]
    if not config.get("metric") and (folders := [s.path for s in stimuli if s.path.is_dir()]):
        raise InputError(
            f"{folders[0]}: is a sequence, and networks take still clouds. Give metric=NAME."
        )
    digests = {} if features else _cloud_digests(stimuli, Path(config.cache_dir))
    jobs = []
    for fold, split in splits.items():
        where = f"to-{test_catalogue.name}" if across else f"fold{fold}" if fold else "whole"
        parts = [method.name, catalogue.name, config.subset, where, method.ablation]
        name = "-".join(part for part in parts if part not in ("all", "none"))
        description = {
            "name": name,
            "group": config.group,
            "method": method.name,
            "ablation": method.ablation,
            "selection": method.selection,
            "dataset": catalogue.name,
            "subset": config.subset,
            "test_dataset": test_catalogue.name if across else None,
            "fold": fold,
            "folds": len(catalogue.folds) if fold else 1,
            "labels": test_catalogue.labels,
            "scale": list(test_catalogue.scale),
            "details": test_catalogue.details,
            "settings": settings,
            "data": {
                "train": _data_digest([split.train, split.validation], digests),
                "test": _data_digest([split.test], digests),
            },
        }
        folder = Path(config.output_dir or Path("runs", config.group))
        if sweep or config.fold == "all" or config.output_dir is None:
            # The digest tells apart the jobs of a sweep over other keys, such as the seed.
            folder /= f"{name}-{value_digest([settings, description['data']])[:6]}"
        own_config = cast(DictConfig, OmegaConf.merge(config, {"fold": fold or "whole"}))
        learned, tested = catalogue, test_catalogue
        if catalogue.name == "custom" and config.dataset.scale is None and split.train:
            # The scale shapes the training targets, so the test labels must not help to guess it.
            learned = replace(catalogue, scale=usual_scale([s.mos for s in split.train]))
            tested = tested if across else learned
        jobs.append(Job(own_config, folder, learned, tested, split, description))
    return jobs


def folder_digest(folder: Path, files: Sequence[Path], cache_dir: Path) -> str:
    """Of the names and contents of these files in it."""
    return value_digest(
        [
            (file.relative_to(folder).as_posix(), remembered_digest(file, cache_dir))
            for file in files
        ]
    )


def _catalogue(
    config: DictConfig, dataset: DictConfig, method: Method, features: str | None
) -> Catalogue:
    """A table of `features` takes the place of the clouds."""
    if dataset.name == "demo":
        catalogue = load_demo(
            Path(config.cache_dir),
            dataset.contents,
            references=method.needs_references,
            folds=dataset.folds,
        )
    else:
        catalogue = load_catalogue(
            dataset.name,
            Path(str(dataset.root)).expanduser(),
            labels=dataset.labels and Path(dataset.labels).expanduser(),
            references=method.needs_references,
            clouds=not features,
            folds=dataset.folds,
            scale=dataset.scale and tuple(dataset.scale),
            origin=dataset.origin,
        )
    catalogue = subset(catalogue, config.subset)
    if not features:
        return catalogue
    from pcqa_cli.jobs.feature_table import without_empty_rows

    return without_empty_rows(catalogue, Path(str(features)).expanduser())


def _splits(catalogue: Catalogue, fold: object, validation: bool) -> dict[int | None, Split]:
    if fold == "whole":
        return {None: Split((), (), catalogue.stimuli)}
    if fold != "all" and type(fold) is not int:
        raise InputError(
            f"fold is {fold!r}. Give a number from 1 to {len(catalogue.folds)}, or all."
        )
    folds = [fold] if isinstance(fold, int) else range(1, len(catalogue.folds) + 1)
    return {number: split_fold(catalogue, number, validation=validation) for number in folds}


def _settings(config: DictConfig, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in config.items():
        key = f"{prefix}{name!s}"
        if isinstance(value, DictConfig):
            flat |= _settings(value, f"{key}.")
        elif not (INCIDENTAL.fullmatch(key) or METRIC_KEYS.fullmatch(key)):
            flat[key] = OmegaConf.to_container(value) if OmegaConf.is_list(value) else value
    return flat


def _cloud_digests(stimuli: Sequence[Stimulus], cache_dir: Path) -> dict[Path | None, str]:
    paths = {path for s in stimuli for path in (s.path, s.reference) if path is not None}
    return {
        path: folder_digest(path, cloud_files([path]), cache_dir)
        if path.is_dir()
        else remembered_digest(path, cache_dir)
        for path in track(sorted(paths), "Checking files")
    }


def _data_digest(parts: Sequence[Sequence[Stimulus]], digests: Mapping[Path | None, str]) -> str:
    return value_digest(
        [
            [
                (s.name, s.content, s.distortion, s.mos, *map(digests.get, (s.path, s.reference)))
                for s in part
            ]
            for part in parts
        ]
    )
