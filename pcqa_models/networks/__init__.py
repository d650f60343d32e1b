"""The networks, as plain torch modules. `model.name=x` builds the class `Network` in `x.py`.

A network takes `classes` (0 for no classifier) and the other keys of its model config. Its `inputs`
names the arrays of `pcqa.preparation.samples` that it reads, and only those are prepared. Its
forward pass maps a batch of them to `score` [B] on 1–10 and, with classes, `logits` [B, classes].
"""

import inspect
import pkgutil
from collections.abc import Mapping
from importlib import import_module
from typing import Any, cast

import torch
from torch import nn

from pcqa.errors import InputError


def build_network(name: str, classes: int, options: Mapping[str, Any]) -> nn.Module:
    """Only modules of this package are imported, whatever name a checkpoint gives."""
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    if name not in known:
        raise InputError(f"There is no network {name!r}. Choose from {', '.join(known)}.")
    network = import_module(f"{__name__}.{name}").Network
    try:
        inspect.signature(network).bind(classes=classes, **options)
    except TypeError as error:
        raise InputError(f"The network {name} {error}. Check the model and the ablation.") from None
    return network(classes=classes, **options)


def network_inputs(name: str, options: Mapping[str, Any]) -> tuple[str, ...]:
    """The `inputs` that the network would have, without allocating or downloading its weights."""
    with torch.device("meta"):
        return cast(tuple[str, ...], build_network(name, 0, without_download(options)).inputs)


def without_download(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: False if name == "pretrained" else value for name, value in options.items()}
