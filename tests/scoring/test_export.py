from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

import pcqa
from pcqa.preparation.prepared import prepare
from pcqa.preparation.samples import fixed_sample, stack
from pcqa.saliency.spectral import SpectralSaliency
from pcqa.saliency.transalnet import TranSalNetSaliency
from pcqa.scoring.onnx_predictor import OnnxPredictor
from pcqa.synthetic.shapes import random_shape
from pcqa_models import export as onnx_export
from pcqa_models.predictor import TorchPredictor
from pcqa_models.transalnet import TorchSaliencyNetwork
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


def test_an_exported_transalnet_must_be_the_models_own(tmp_path):
    class Redness(torch.nn.Module):
        def forward(self, image):
            return image[:, :1]

    network = TorchSaliencyNetwork(Redness())
    saliency, path = TranSalNetSaliency("transalnet-1", network), tmp_path / "model.onnx"
    model = calibrated(untrained("model=visam", "ablation=no_depth_normal"), SHAPE)
    model.card = replace(
        model.card, preparation=replace(model.card.preparation, saliency=saliency.name)
    )
    onnx_export.export(model, saliency, path)

    expected = pcqa.score(SHAPE, TorchPredictor(model, saliency, "torch", "cpu")).score
    assert pcqa.score(SHAPE, path).score == pytest.approx(expected, abs=1e-4)
    (tmp_path / "model.transalnet.onnx").unlink()
    with pytest.raises(pcqa.InputError, match=r"model\.transalnet\.onnx: must be the transalnet-1"):
        pcqa.score(SHAPE, path)
