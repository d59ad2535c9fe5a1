"""The network in its paper's form: AlexNet-like, on 64 × 64 patches, trained from scratch by SGD."""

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
            maps = nn.functional.pad(maps, (4, 3, 4, 3), mode="reflect")
        features: Tensor = self.dense(maps)
        return features
