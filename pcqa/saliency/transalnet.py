"""TranSalNet's handling of images, around a network that runs in torch or in ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pcqa.saliency.source import resized

HEIGHT, WIDTH = 288, 384
PADDING = 1  # grey level


@dataclass(frozen=True)
class TranSalNetSaliency:
    name: str
    network: Callable[[np.ndarray], np.ndarray]  # RGB on 0–1 [1, 3, 288, 384] → [1, 1, 288, 384]

    def __call__(self, image: np.ndarray) -> np.ndarray:
        scale = min(HEIGHT / image.shape[0], WIDTH / image.shape[1])
        height, width = (max(round(side * scale), 1) for side in image.shape[:2])
        top, left = (HEIGHT - height) // 2, (WIDTH - width) // 2
        content = np.s_[top : top + height, left : left + width]
        canvas = np.full((HEIGHT, WIDTH, 3), PADDING, np.float32)
        small = Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR)
        canvas[content] = np.asarray(small)
        saliency = self.network(np.ascontiguousarray(canvas.transpose(2, 0, 1)[None] / 255))
        return resized(saliency[0, 0][content], *image.shape[:2])
