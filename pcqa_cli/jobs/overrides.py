"""What users type after train.py and evaluate.py. Hydra checks the keys, but not their values."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig, OmegaConf

from pcqa.errors import InputError

TEXT_OVERRIDE = re.compile(
    r"(\+*(?:group|(?:output|cache)_dir|checkpoint|saliency_(?:weights|maps)|(?:test_)?features"
    r"|(?:test_)?dataset\.(?:root|labels)))=(?!null$|['\"]|choice\()(.+)"
)


def quote_paths(arguments: Sequence[str]) -> list[str]:
    """Unquoted, Hydra refuses `C:\\Users\\José` and takes `2024` for a number."""
    sweep = not {"-m", "--multirun"}.isdisjoint(arguments)

    def quote(argument: str) -> str:
        if not (override := TEXT_OVERRIDE.fullmatch(argument)):
            return argument
        values = override[2].split(",") if sweep else [override[2]]
        quoted = (QuotedString(value, Quote.single).with_quotes() for value in values)
        return f"{override[1]}={','.join(quoted)}"

    return [quote(argument) for argument in arguments]


Rule = tuple[Callable[[Any], bool], str]


def _whole(least: int, *others: object) -> Rule:
    def holds(value: Any) -> bool:
        return value in others or (type(value) is int and value >= least)

    return holds, f"a whole number from {least} on"


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_scale(value: Any) -> bool:
    return value is None or (
        OmegaConf.is_list(value) and len(value) == 2 and all(map(_is_number, value))
    )


AMOUNT: Rule = (lambda value: _is_number(value) and value >= 0), "a number, 0 or more"
SCALE: Rule = _is_scale, "the lowest and highest MOS, as [1,5]"
RULES: dict[str, Rule] = {
    "seed": _whole(0),
    "workers": _whole(0, "auto"),
    "batch_size": _whole(1),
    "eval.passes": _whole(1, None),
    "trainer.max_epochs": _whole(1),
    "dataset.contents": _whole(1),
    **dict.fromkeys(["dataset.folds", "test_dataset.folds"], _whole(1, None)),
    **dict.fromkeys(["dataset.scale", "test_dataset.scale"], SCALE),
    **dict.fromkeys(["optimizer.lr", "optimizer.weight_decay"], AMOUNT),
    **dict.fromkeys(["loss.mse", "loss.rank", "loss.cross_entropy"], AMOUNT),
}


def check_values(config: DictConfig) -> None:
    """Refuse before the long work what would otherwise fail after it."""
    for key, (holds, wanted) in RULES.items():
        value = OmegaConf.select(config, key, default=...)
        if value is not ... and not holds(value):
            raise InputError(f"{key} is {value!r}. Give {wanted}.")
