"""The precision of scores."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def true_float32(device: str) -> Iterator[None]:
    """Neither bf16 nor TF32, which recent GPUs use for convolutions unless told otherwise."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    usual, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        with torch.autocast(device, enabled=False):
            yield
    finally:
        convolutions.fp32_precision = usual
