"""The metrics' options, which are the keyword arguments of their functions."""

import inspect
import math
from collections.abc import Iterable, Mapping
from typing import Any

from pcqa.errors import InputError
from pcqa.metrics.registry import Metric, find_metric

Options = Mapping[str, Mapping[str, Any]]


def option_defaults(metric: Metric) -> dict[str, Any]:
    parameters = inspect.signature(metric.load()).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


def parse_options(assignments: Iterable[str]) -> Options:
    """Read each METRIC.OPTION=VALUE.

    >>> parse_options(["pcqm.radius=0.02"])
    {'pcqm': {'radius': 0.02}}
    """
    options: dict[str, dict[str, Any]] = {}
    for assignment in assignments:
        target, equals, text = assignment.partition("=")
        name, dot, option = target.partition(".")
        if not (equals and dot):
            raise InputError(f"Write the option {assignment!r} as METRIC.OPTION=VALUE.")
        kind = type(_default(find_metric(name), option))
        try:
            options.setdefault(name, {})[option] = kind(text) if kind in (int, float) else text
        except ValueError:
            raise InputError(f"{target} takes a number ({kind.__name__}), not {text!r}.") from None
    return options


def check_options(options: Options, metrics: Iterable[Metric]) -> None:
    """Refuse any option that would be ignored or cannot be meant."""
    names = {metric.name for metric in metrics}
    for name, values in options.items():
        if name not in names:
            raise InputError(f"There are options for {name}, which is not among the metrics.")
        for option, value in values.items():
            _default(find_metric(name), option)
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise InputError(f"{name}.{option} must be finite and not negative, not {value}.")


def _default(metric: Metric, option: str) -> Any:
    defaults = option_defaults(metric)
    if option not in defaults:
        known = ", ".join(defaults) or "none"
        raise InputError(f"{metric.name} has no option {option!r}. It has {known}.")
    return defaults[option]
