"""What evaluate.py's keys ask of a metric. A key that would be ignored is refused."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from pcqa.errors import InputError
from pcqa.metrics.compare import find_metrics, require_peak
from pcqa.metrics.options import Options, check_options, option_defaults, parse_options
from pcqa.metrics.pooling import Weighting
from pcqa.metrics.registry import METRICS, Metric
from pcqa.sequences.pooling import POOLINGS

PUBLISHED_REGRESSORS = {"pointpca_plus": "forest", "pointpca": "forest", "nss": "svr"}
WEIGHTINGS = {weighting.value.lstrip("_") or "none": weighting for weighting in Weighting}
# The keys that steer measuring, at their defaults.
MEASURING: dict[str, Any] = {
    "peak": None,
    "options": {},
    "weighting": "none",
    "saliency_maps": None,
}


@dataclass(frozen=True)
class MetricChoice:
    """Attributes are named after the keys of conf/evaluate.yaml, but for these:

    name: the key of the score, or the name of a learned metric.
    regressor: None where the metric's own score is tested.
    tables: `features`, then `test_features`, as far as they are given.
    """

    name: str
    metric: Metric
    regressor: str | None
    tables: tuple[Path, ...]
    together: list[Metric]
    options: Options
    peak: float | None
    weighting: Weighting
    pooling: str
    saliency_maps: Path | None


def choose_metric(config: DictConfig) -> MetricChoice:
    tables = _tables(config)
    name, metric = _find(str(config.metric).lower(), own=bool(tables))
    regressor = _regressor(config, metric)
    weighting = WEIGHTINGS[_one_of(config, "weighting", WEIGHTINGS)]
    maps = _path(config.saliency_maps)
    if weighting is not Weighting.NONE and not metric.weighted:
        raise InputError(f"{metric.name} cannot be weighted by saliency. Leave weighting unset.")
    if weighting is not Weighting.NONE and maps is None:
        raise InputError("Weighting needs saliency. Give its folder as saliency_maps=DIR.")
    if maps and not maps.is_dir():
        raise InputError(f"{maps}: no such folder. Set saliency_maps to the one with the maps.")
    options = _options(config.options, metric)
    if regressor and not tables and "output" in option_defaults(metric):  # spares its own score
        options = {metric.name: {**options.get(metric.name, {}), "output": "features"}}
    return MetricChoice(
        name,
        metric,
        regressor,
        tables,
        find_metrics(config.together),
        options,
        _peak(config.peak),
        weighting,
        _one_of(config, "pooling", POOLINGS),
        maps,
    )


def _find(name: str, *, own: bool) -> tuple[str, Metric]:
    """With a table of one's `own` features, any name will do."""
    if metric := METRICS.get(name):
        # An error is always finite, where its PSNR is not.
        scores = [key for key in metric.scores if key.endswith("_mse")] or [*metric.scores]
        return name if metric.learned else scores[0], metric
    owners = {key: metric for metric in METRICS.values() for key in metric.scores}
    if name in owners:
        return name, owners[name]
    if own and re.fullmatch(r"\w[\w+-]{0,63}", name):
        return name, Metric(name, "A table of features", {}, learned=True)
    known = ", ".join({**METRICS, **owners})
    raise InputError(f"There is no metric or score {name!r}. Choose from {known}.")


def _tables(config: DictConfig) -> tuple[Path, ...]:
    across = "test_dataset" in config
    if (config.test_features is not None) != (across and config.features is not None):
        raise InputError(
            "To test on another dataset from tables, give features=FILE, test_dataset=NAME and "
            "test_features=FILE together."
        )
    tables = tuple(filter(None, map(_path, [config.features, config.test_features])))
    if tables and (idle := [key for key, usual in MEASURING.items() if config[key] != usual]):
        raise InputError(f"{idle[0]} cannot change features that are ready. Leave it unset.")
    return tables


def _regressor(config: DictConfig, metric: Metric) -> str | None:
    name = config.regressor
    if metric.learned and name != "none":
        from pcqa.learning.regressors import make_regressor

        name = str(name or PUBLISHED_REGRESSORS.get(metric.name, "forest"))
        make_regressor(name)  # refuses an unknown one before any measuring
        if config.fold == "whole" and "test_dataset" not in config:
            raise InputError(f"fold=whole leaves nothing to fit {metric.name} to. Use fold=all.")
        return name
    if not metric.scores:
        raise InputError(f"{metric.name} has no score without a regressor. Leave regressor unset.")
    if name not in (None, "none") or config.features is not None:
        raise InputError(
            f"Nothing is fitted for {metric.name}, so it takes no regressor or features. Choose "
            f"{', '.join(PUBLISHED_REGRESSORS)}, or leave them unset."
        )
    if "test_dataset" in config:
        raise InputError(
            f"Nothing is fitted for {metric.name}, so it needs no test_dataset. Give "
            f"dataset={config.test_dataset.name} fold=whole."
        )
    return None


def _options(values: object, metric: Metric) -> Options:
    if not isinstance(values, DictConfig):
        raise InputError(f"options is {values!r}. Give each as +options.NAME=VALUE.")
    options = parse_options(f"{metric.name}.{key!s}={value}" for key, value in values.items())
    check_options(options, [metric])
    return options


def _peak(peak: object) -> float | None:
    if peak is None:
        return None
    if not isinstance(peak, int | float):
        raise InputError(f"peak is {peak!r}. Give a number, such as 1023.")
    require_peak(peak)
    return float(peak)


def _one_of(config: DictConfig, key: str, choices: dict[str, Any]) -> str:
    if (value := str(config[key])) not in choices:
        raise InputError(f"There is no {key} {value!r}. Choose from {', '.join(choices)}.")
    return value


def _path(value: object) -> Path | None:
    return None if value is None else Path(str(value)).expanduser()
