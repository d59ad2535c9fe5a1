"""MobileNetV4-Conv-Small (Qin et al., 2024), with timm's parameter names so that its weights load.

It gives the same outputs as timm's. The layers are our own because `quantise` walks them, `Unit` avoids PyTorch's slow
gradients, and timm would bring in torchvision.
"""

from collections import OrderedDict
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.progress import progress
from terrain_classifier.training.network.tokens import IMAGENET_DEVIATION, IMAGENET_MEAN

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"

# Per block: first depthwise kernel, middle depthwise kernel, expanded channels. 0 leaves a kernel out.
STRIDE_16 = ((5, 5, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (3, 0, 384))
STRIDE_32 = ((3, 3, 576), (5, 5, 512), (0, 5, 512), (0, 5, 384), (0, 3, 512), (0, 3, 512))
CHANNELS = (64, 96, 960)  # at strides 8, 16 and 32


class Unit(nn.Module):
    """A convolution, batch normalisation and, unless `linear`, ReLU."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, linear: bool = False
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.bn: nn.Module = nn.BatchNorm2d(outputs)
        self.linear = linear
        # PyTorch has no fast gradient for these weights. In bfloat16 it would double the time of a training step.
        self.is_slow = groups > 1 and (kernel > 3 or stride > 1)

    def forward(self, x: Tensor) -> Tensor:
        if self.is_slow and (self.conv.weight.requires_grad or self.conv.stride[0] > 1) and x.dtype != torch.float32:
            with torch.autocast("cpu", enabled=False):
                x = self.bn(self.conv(x.float()).to(x.dtype))
        else:
            x = self.bn(self.conv(x))
        return x if self.linear else torch.relu_(x)

    def fold(self) -> None:
        """Move the normalisation into the convolution, for export."""
        assert isinstance(self.bn, nn.BatchNorm2d)
        self.conv, self.bn = fuse_conv_bn_eval(self.conv, self.bn), nn.Identity()


class InvertedBottleneck(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, first: int, middle: int, expanded: int) -> None:
        stride = 1 if inputs == outputs else 2
        units: OrderedDict[str, nn.Module] = OrderedDict()
        if first:
            units["dw_start"] = Unit(inputs, inputs, first, groups=inputs, linear=True)
        units["pw_exp"] = Unit(inputs, expanded)
        if middle:
            units["dw_mid"] = Unit(expanded, expanded, middle, stride, groups=expanded)
        units["pw_proj"] = Unit(expanded, outputs, linear=True)
        super().__init__(units)
        self.residual = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = super().forward(x)  # type: ignore[no-untyped-call]
        return x + y if self.residual else y


def _stage(inputs: int, outputs: int, blocks: tuple[tuple[int, int, int], ...]) -> nn.Sequential:
    return nn.Sequential(*(InvertedBottleneck(outputs if n else inputs, outputs, *b) for n, b in enumerate(blocks)))


class Backbone(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.stem = Unit(channels, 32, 3, 2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(Unit(32, 32, 3, 2), Unit(32, 32)),
                nn.Sequential(Unit(32, 96, 3, 2), Unit(96, 64)),
                _stage(64, 96, STRIDE_16),
                _stage(96, 128, STRIDE_32),
                nn.Sequential(Unit(128, 960)),
            ]
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.blocks[1](self.blocks[0](self.stem(x)))
        middle = self.blocks[2](fine)
        return fine, middle, self.blocks[4](self.blocks[3](middle))

    def load_pretrained(self) -> None:
        """Load ImageNet weights from the Hugging Face hub. Channels beyond RGB start at zero.

        The few kernels whose gradients are slow then stay as they are, which saves a tenth of the training time.
        """
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        weights = {
            key.replace("conv_stem", "stem.conv").replace(".bn1", ".bn").replace("bn1", "stem.bn"): value
            for key, value in load_file(hf_hub_download(PRETRAINED, "model.safetensors")).items()
        }
        extra = self.stem.conv.in_channels - 3
        weights["stem.conv.weight"] = nn.functional.pad(weights["stem.conv.weight"], (0, 0, 0, 0, 0, extra))
        self.load_state_dict({key: weights[key] for key in self.state_dict()})
        for unit in self.modules():
            if isinstance(unit, Unit) and unit.is_slow:
                unit.conv.requires_grad_(False)


def imagenet_features(images: Sequence[Array], side: int = 128) -> Array:
    """Return each image's mean features from the backbone as ImageNet left it, power-normalised."""
    backbone, features = Backbone(3), []
    backbone.load_pretrained()
    backbone.eval()
    for start in progress(range(0, len(images), 64), "features", "batch"):
        pixels = np.array(
            [cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA) for rgb in images[start : start + 64]]
        )
        with torch.inference_mode():
            layers = backbone(
                torch.from_numpy((pixels - IMAGENET_MEAN) / IMAGENET_DEVIATION).float().permute(0, 3, 1, 2)
            )
        features.append(torch.cat([nn.functional.normalize(layer.mean(dim=(2, 3))) for layer in layers], dim=1).numpy())
    means = np.concatenate(features)
    return np.copysign(np.sqrt(np.abs(means)), means)
