"""The dual decoders (eq. 3.18, 3.19 and 5.13)."""

import torch
from torch import Tensor, nn

TRAINING_SCALE = (1.0, 10.0)  # every dataset's MOS is mapped onto this


class Decoders(nn.Module):
    """Quality from the fused and any `extra` features; distortion type from the fused alone."""

    def __init__(self, channels: int, dim: int, classes: int, extra: int = 0) -> None:
        super().__init__()
        width = channels + extra
        output = nn.Linear(width // 2, 1)
        nn.init.constant_(output.bias, sum(TRAINING_SCALE) / 2)
        self.quality = nn.Sequential(nn.Linear(width, width // 2), nn.ReLU(), output)
        self.classifier = None
        if classes:
            self.classifier = nn.Sequential(
                nn.Linear(channels, dim // 2),
                nn.ReLU(),
                nn.Linear(dim // 2, dim // 4),
                nn.ReLU(),
                nn.Dropout(0.5),
                nn.Linear(dim // 4, classes),
            )

    def forward(self, fused: Tensor, extra: Tensor | None = None) -> dict[str, Tensor]:
        """[B, C] → `score` [B] and, with a classifier, `logits` [B, classes]."""
        features = fused if extra is None else torch.cat([fused, extra], dim=-1)
        with torch.autocast(fused.device.type, enabled=False):  # bf16 would step a score by 0.03
            outputs = {"score": self.quality(features.float()).squeeze(-1)}
        if self.classifier is not None:
            outputs["logits"] = self.classifier(fused)
        return outputs
