"""Spectral-residual saliency (Hou and Zhang, 2007), which needs no weights."""

import numpy as np
from scipy import ndimage

from pcqa.saliency.source import resized

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
SIZE = 64  # pixels on the longer side: the scale of the objects that stand out
BLUR = 2.5  # pixels at that size


class SpectralSaliency:
    name = "spectral"

    def __call__(self, image: np.ndarray) -> np.ndarray:
        height, width, _ = image.shape
        small = (max(round(side * SIZE / max(height, width)), 1) for side in (height, width))
        spectrum = np.fft.fft2(resized(image @ LUMA, *small))
        # Adding one grey level keeps the spectrum's exact zeros from dominating their neighbours.
        log_amplitude = np.log1p(np.abs(spectrum))
        expected = ndimage.uniform_filter(log_amplitude, 3, mode="wrap")
        surprise = np.abs(np.fft.ifft2(spectrum / np.exp(expected))) ** 2
        saliency = ndimage.gaussian_filter(surprise, BLUR)
        return resized(saliency / (saliency.max() or 1), height, width)
