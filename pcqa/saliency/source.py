"""What the rest of the library asks of a saliency model."""

from typing import Protocol

import numpy as np
from PIL import Image


class SaliencySource(Protocol):
    @property
    def name(self) -> str:
        """Identifies the method and its weights, in caches and checkpoints."""

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """Saliency on 0–1, float32 [H, W], of an RGB image, uint8 [H, W, 3]."""


def resized(saliency: np.ndarray, height: int, width: int) -> np.ndarray:
    """A map [h, w], interpolated to float32 [height, width]."""
    image = Image.fromarray(saliency.astype(np.float32))
    return np.array(image.resize((width, height), Image.Resampling.BILINEAR))
