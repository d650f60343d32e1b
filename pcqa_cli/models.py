"""Opening a model file of either kind."""

from pathlib import Path

from pcqa.scoring.predictor import Predictor
from pcqa.scoring.score import as_predictor
from pcqa_cli.errors import require_train_extra
from pcqa_cli.saliency import saliency_for


def load_predictor(path: Path | str | None, saliency_weights: Path | None = None) -> Predictor:
    """A checkpoint, an ONNX file, or with None the starter model. Only the first needs torch."""
    if path is None or Path(path).suffix != ".ckpt":
        return as_predictor(path)
    require_train_extra(f"{path}: reading a checkpoint")
    from pcqa_models.model import load_model
    from pcqa_models.predictor import TorchPredictor

    model = load_model(Path(path))
    return TorchPredictor(model, saliency_for(model.card, saliency_weights), str(path))
