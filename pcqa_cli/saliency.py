"""Choosing a saliency source by name."""

from pathlib import Path

from pcqa.errors import InputError
from pcqa.saliency.source import SaliencySource
from pcqa.scoring.card import ModelCard
from pcqa_cli.errors import require_train_extra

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
            f"TranSalNet_Res.pth from {TRANSALNET_HOME} and give its path as the saliency weights "
            "(saliency_weights=FILE in training), or use saliency=spectral, which needs none."
        )
    require_train_extra("Reading TranSalNet's weights")
    from pcqa_models.transalnet import load_transalnet

    return load_transalnet(weights)


def saliency_for(card: ModelCard, weights: Path | None) -> SaliencySource | None:
    """The very source that a model was trained with."""
    wanted = card.preparation.saliency
    if wanted is None:
        return None
    if wanted == "spectral":
        return load_saliency(wanted)
    if weights is None:
        raise InputError(
            f"This model was trained with {wanted}. Give the same TranSalNet .pth file as its "
            "saliency weights."
        )
    source = load_saliency("transalnet", weights)
    if source.name != wanted:
        raise InputError(f"{weights}: is {source.name}, but the model was trained with {wanted}.")
    return source
