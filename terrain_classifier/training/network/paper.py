"""The network in its paper's form: AlexNet-like, on 64 × 64 patches, trained from scratch by SGD."""

import torch
from torch import Tensor, nn

from terrain_classifier.training.network.backbone import Unit

SIDE = 64  # pixels
WIDTHS = (16, 32, 48)


class PatchNetwork(nn.Module):
    """Its dense layers are convolutions, so that it can also slide over a whole frame."""

    def __init__(self, features: int) -> None:
        super().__init__()
        stages = zip((4, *WIDTHS), WIDTHS, strict=False)
        self.convolutions = nn.Sequential(*(layer for pair in stages for layer in (Unit(*pair, 3), nn.MaxPool2d(2))))
        self.dense = nn.Sequential(
            nn.Dropout(0.25),
            nn.Conv2d(WIDTHS[-1], features, SIDE // 8),
            nn.ReLU(),
            nn.Conv2d(features, features, 1),
            nn.ReLU(),
        )

    def forward(self, x: Tensor) -> Tensor:
        """In training, a 64 × 64 input gives its middle patch only. Otherwise every patch is given its window."""
        maps = self.convolutions(x)
        if not self.training:
            # Mirror the edges by slicing, since `pad` exports operators that a model may not use.
            maps = torch.cat([maps[:, :, :4].flip(2), maps, maps[:, :, -3:].flip(2)], dim=2)
            maps = torch.cat([maps[..., :4].flip(3), maps, maps[..., -3:].flip(3)], dim=3)
        features: Tensor = self.dense(maps)
        return features
