"""Choosing a saliency source by name."""

from pathlib import Path

from pcqa.errors import InputError
from pcqa.saliency.source import SaliencySource

TRANSALNET_HOME = "https://github.com/LJOVO/TranSalNet"


def load_saliency(kind: str, weights: Path | None = None) -> SaliencySource:
    """`kind` is "spectral", or "transalnet" with one of its published `.pth` files."""
    if kind == "spectral":
        from pcqa.saliency.spectral import SpectralSaliency

        return SpectralSaliency()
    if kind != "transalnet":
        raise InputError(f"Unknown saliency {kind!r}. Choose transalnet or spectral.")
    if weights is None or not weights.is_file():
        raise InputError(
            f"{weights or 'TranSalNet'}: no weights found. Download TranSalNet_Dense.pth or "
            f"TranSalNet_Res.pth from {TRANSALNET_HOME} and give its path (saliency_weights=FILE), "
            "or use saliency=spectral, which needs none."
        )
    from pcqa_models.transalnet import load_transalnet

    return load_transalnet(weights)
