"""The network: RGB+LBP in, 128 features for every patch out."""

import copy
import io
import warnings

import torch
from torch import Tensor, nn

from terrain_classifier.features.frame import PATCH
from terrain_classifier.training.network.backbone import CHANNELS, Backbone, Unit
from terrain_classifier.training.network.paper import PatchNetwork
from terrain_classifier.training.network.tokens import IMAGENET_DEVIATION
from terrain_classifier.training.recipe import Network

FEATURES = 128
MIDDLE = 128  # the byte that stands for zero, in every channel, so that an 8-bit network can take bytes as they are
DECODER = 96  # channels


def doubled(coarse: Tensor, fine: Tensor) -> Tensor:
    """Repeat each value 2 × 2, and cut the odd row or column that `fine` lacks."""
    repeated: Tensor = nn.functional.interpolate(coarse, scale_factor=2.0)
    return repeated[:, :, : fine.shape[2], : fine.shape[3]]


class FrameNetwork(nn.Module):
    """The backbone, and a small decoder that brings its coarse layers back to one value a patch."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(4)
        self.laterals = nn.ModuleList(Unit(channels, DECODER, linear=True) for channels in CHANNELS)
        self.middle = nn.Sequential(Unit(DECODER, DECODER, 3, groups=DECODER), Unit(DECODER, DECODER, linear=True))
        self.last = nn.Sequential(Unit(DECODER, DECODER, 3, groups=DECODER), Unit(DECODER, FEATURES))

    def forward(self, x: Tensor) -> Tensor:
        fine, middle, coarse = (unit(y) for unit, y in zip(self.laterals, self.backbone(x), strict=True))
        middle = self.middle(middle + doubled(coarse, middle))
        features: Tensor = self.last(fine + doubled(middle, fine))
        return features


class TerrainNetwork(nn.Module):
    """From batch × 4 × height × width bytes to batch × rows × columns × `FEATURES`."""

    gain: Tensor

    def __init__(self, options: Network) -> None:
        super().__init__()
        fourth = 255 if options.architecture == "mobilenet" else 64  # it joins pretrained channels gently
        used = [options.channels.startswith("rgb")] * 3 + [options.channels != "rgb"]
        self.register_buffer("gain", (torch.tensor(used) / torch.tensor([*IMAGENET_DEVIATION, fourth])).view(4, 1, 1))
        self.body = FrameNetwork() if options.architecture == "mobilenet" else PatchNetwork(FEATURES)

    def forward(self, channels: Tensor) -> Tensor:
        gain = self.gain
        if self.training:  # broadcasting over the four channels alone is five times slower
            gain = gain.expand(1, 4, 1, channels.shape[3]).contiguous(memory_format=torch.channels_last)
        features: Tensor = self.body((channels.float() - MIDDLE) * gain)
        return features.permute(0, 2, 3, 1)


def folded(network: TerrainNetwork) -> TerrainNetwork:
    """Return a copy to export, with its normalisation moved into its convolutions."""
    result = copy.deepcopy(network).eval()
    result.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    for unit in list(result.modules()):
        if isinstance(unit, Unit):
            unit.fold()
    return result


def export_network(network: TerrainNetwork) -> bytes:
    """Return the network as ONNX, for one frame of any size."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor cannot write the opset that old runtimes read.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            folded(network),
            (torch.zeros(1, 4, 30 * PATCH, 40 * PATCH, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=["channels"],
            output_names=["features"],
            dynamic_axes={"channels": {2: "height", 3: "width"}, "features": {1: "rows", 2: "columns"}},
            opset_version=13,
            dynamo=False,
        )
    return file.getvalue()
