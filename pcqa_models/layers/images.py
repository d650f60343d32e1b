"""Image encoders for the texture, depth and normal maps."""

from collections.abc import Mapping, Sequence
from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from pcqa.errors import InputError


class ImageEncoders(nn.Module):
    """One timm backbone for each kind of map, or a single one for all with `share`."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, maps: Sequence[str], backbone: str, pretrained: bool, share: bool) -> None:
        super().__init__()
        if ":" in backbone or not timm.is_model(backbone):  # "source:name" loads from elsewhere
            raise InputError(f"model.backbone is {backbone!r}, which timm does not have.")
        self.maps = tuple(maps)
        try:
            backbones: list[Any] = [
                timm.create_model(backbone, pretrained, features_only=True, out_indices=(1, 4))
                for _ in range(1 if share else len(maps))
            ]
        except (RuntimeError, IndexError, AssertionError, OSError) as error:
            raise InputError(
                f"model.backbone is {backbone!r}, which timm could not build ({error}). It needs "
                "five stages, as a ResNet has. Without a network, set model.pretrained=false."
            ) from error
        self.backbones = nn.ModuleList(backbones).to(memory_format=torch.channels_last)
        self.first_stage_channels, self.channels = backbones[0].feature_info.channels()
        for name, values in (("mean", IMAGENET_DEFAULT_MEAN), ("deviation", IMAGENET_DEFAULT_STD)):
            self.register_buffer(name, 255 * torch.tensor(values), persistent=False)

    def forward(self, sample: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], Tensor]:
        """Each map's features [B, V, C], and the first map's first stage [B·V, C', H/4, W/4]."""
        views = sample[self.maps[0]].shape[1]
        images = [self._normalised(sample[name]) for name in self.maps]
        if len(self.backbones) < len(images):
            # One batch, so that BatchNorm trains on the same mixture that it will evaluate with.
            stages = self.backbones[0](torch.cat(images))
            first, last = (stage.unflatten(0, (len(images), -1)).unbind() for stage in stages)
        else:
            first, last = zip(
                *(net(x) for net, x in zip(self.backbones, images, strict=True)), strict=True
            )
        pooled = (stage.mean(dim=(2, 3)).unflatten(0, (-1, views)) for stage in last)
        return dict(zip(self.maps, pooled, strict=True)), first[0]

    def _normalised(self, maps: Tensor) -> Tensor:
        """uint8 [B, V, H, W, 1 or 3] → float [B·V, 3, H, W], channels-last in memory."""
        return ((maps.flatten(0, 1).float() - self.mean) / self.deviation).permute(0, 3, 1, 2)
