import numpy as np
import onnx
import pytest
import torch

import pcqa
from pcqa.preparation.prepared import prepare
from pcqa.preparation.samples import fixed_sample, stack
from pcqa.saliency.spectral import SpectralSaliency
from pcqa.scoring.onnx_predictor import OnnxPredictor
from pcqa.synthetic.shapes import random_shape
from pcqa_models import export as onnx_export
from pcqa_models.predictor import TorchPredictor
from tests.training import REPOSITORY, calibrated, untrained

SHAPE = random_shape(5, 64)


@pytest.mark.parametrize(
    "variant",
    [
        ("model=m3unity",),
        ("model=m3unity", "ablation=no_2d", "classify=false"),
        ("model=visam", "model.share_encoder=true"),
    ],
    ids=" ".join,
)
def test_onnx_equals_pytorch_at_any_batch_size(tmp_path, variant):
    model, path = calibrated(untrained(*variant), SHAPE), tmp_path / "model.onnx"
    onnx_export.export(model, SpectralSaliency(), path)

    assert list(tmp_path.iterdir()) == [path]
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    assert str(REPOSITORY).encode() not in path.read_bytes()
    exported, original = (
        OnnxPredictor(path),
        TorchPredictor(model, SpectralSaliency(), "torch", "cpu"),
    )
    assert exported.card == model.card
    prepared = prepare(SHAPE, model.card.preparation, SpectralSaliency())
    for size in (1, 2, 5):
        batch = stack([fixed_sample(prepared, number) for number in range(size)])
        np.testing.assert_allclose(exported(batch)["score"], original(batch)["score"], atol=1e-4)
    assert pcqa.score(SHAPE, path).score == pytest.approx(
        pcqa.score(SHAPE, original).score, abs=1e-4
    )


def test_an_export_that_differs_from_pytorch_is_not_written(tmp_path):
    model = calibrated(untrained("ablation=no_2d", "+model.geometry=false"), SHAPE)
    shift = lambda *call: call[-1] + 0.1 * torch.compiler.is_exporting()  # noqa: E731
    model.network.decoders.quality.register_forward_hook(shift)
    with pytest.raises(pcqa.InputError, match="differs from PyTorch"):
        onnx_export.export(model, None, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
