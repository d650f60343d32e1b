"""TranSalNet (Lou, Lin, Marshall, Saupe and Liu, Neurocomputing 2022), for inference only.

Attribute names are those of the published TranSalNet_Res.pth and TranSalNet_Dense.pth, so that
these load strictly.
"""

from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional as F

from pcqa.files import content_digest
from pcqa.saliency.transalnet import HEIGHT, WIDTH, TranSalNetSaliency
from pcqa_models.model import load_tensors, load_weights
from pcqa_models.precision import true_float32

DECODER_WIDTHS = (768, 768, 512, 256, 128, 64, 32, 1)
# From the deepest feature map to the shallowest: width, attention heads and stride.
TRANSFORMERS = ((768, 12, 32), (768, 12, 16), (512, 8, 8))


class Block(nn.Module):
    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.ffn_norm = nn.LayerNorm(dim, 1e-6), nn.LayerNorm(dim, 1e-6)
        self.attn = nn.ModuleDict(
            {n: nn.Linear(dim, dim) for n in ("query", "key", "value", "out")}
        )
        self.ffn = nn.ModuleDict({"fc1": nn.Linear(dim, 4 * dim), "fc2": nn.Linear(4 * dim, dim)})

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.attention_norm(tokens)
        query, key, value = (
            self.attn[name](normed).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for name in ("query", "key", "value")
        )
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.attn["out"](attended)
        return tokens + self.ffn["fc2"](F.gelu(self.ffn["fc1"](self.ffn_norm(tokens))))


class Transformer(nn.Module):
    def __init__(self, channels: int, dim: int, heads: int, stride: int) -> None:
        super().__init__()
        self.patch_embeddings = nn.Conv2d(channels, dim, 1)
        self.position_embeddings = nn.Parameter(torch.zeros(1, HEIGHT * WIDTH // stride**2, dim))
        layers = nn.Sequential(Block(dim, heads), Block(dim, heads))
        self.transformer_encoder = nn.ModuleDict(
            {"layer": layers, "encoder_norm": nn.LayerNorm(dim, 1e-6)}
        )

    def forward(self, features: Tensor) -> Tensor:
        """[B, C, H, W] → [B, D, H, W]"""
        tokens = (
            self.patch_embeddings(features).flatten(2).transpose(1, 2) + self.position_embeddings
        )
        for part in self.transformer_encoder.values():
            tokens = part(tokens)
        return tokens.transpose(1, 2).unflatten(2, features.shape[2:])


class TranSalNet(nn.Module):
    def __init__(self, dense: bool) -> None:
        super().__init__()
        if dense:
            stages = list(torchvision.models.densenet161().features)[:11]
            self.taps = {10: 2208, 8: 2112, 6: 768}  # stage: channels
        else:
            stages = list(torchvision.models.resnet50().children())[:8]
            self.taps = {7: 2048, 6: 1024, 5: 512}
        self.encoder = nn.ModuleDict({"encoder": nn.Sequential(*stages)})
        self.decoder = nn.ModuleDict()
        for n, (channels, shape) in enumerate(
            zip(self.taps.values(), TRANSFORMERS, strict=True), 1
        ):
            self.decoder[f"TransEncoder{n}"] = Transformer(channels, *shape)
        for n in range(1, 8):
            before, after = DECODER_WIDTHS[n - 1 : n + 1]
            self.decoder[f"conv{n}"] = nn.Conv2d(before, after, 3, padding=1)
            if n < 7:
                self.decoder[f"batchnorm{n}"] = nn.BatchNorm2d(after)

    def forward(self, image: Tensor) -> Tensor:
        """RGB on 0–1 [B, 3, 288, 384] → saliency on 0–1 [B, 1, 288, 384]."""
        features: list[Tensor] = []  # the deepest first
        for index, stage in enumerate(self.encoder["encoder"].children()):
            image = stage(image)
            if index in self.taps:
                features.insert(0, image)
        x = self.decoder["TransEncoder1"](features[0])
        for n in range(1, 7):
            if n in (2, 3):
                x = F.relu(x * self.decoder[f"TransEncoder{n}"](features[n - 1]))
            x = F.relu(self.decoder[f"batchnorm{n}"](self.decoder[f"conv{n}"](x)))
            if n < 6:
                x = F.interpolate(x, scale_factor=2.0, mode="nearest")
        return torch.sigmoid(self.decoder["conv7"](x))


class TorchSaliencyNetwork:
    """A frozen network, from array to array."""

    def __init__(self, network: nn.Module) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = network.eval().requires_grad_(False).to(self.device)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        with true_float32(self.device):
            return self.network(torch.from_numpy(image).to(self.device)).cpu().numpy()


def load_transalnet(path: Path) -> TranSalNetSaliency:
    """The variant that the file holds."""
    weights = load_tensors(path)
    network = TranSalNet(dense=any("denselayer" in str(key) for key in weights))
    load_weights(network, weights, path)
    return TranSalNetSaliency(
        f"transalnet-{content_digest(path)[:16]}", TorchSaliencyNetwork(network)
    )
