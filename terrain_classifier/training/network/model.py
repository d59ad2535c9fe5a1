"""The network: RGB+LBP in, 128 features for every patch out."""

import copy
import io
import warnings

import torch
from torch import Tensor, nn

from terrain_classifier.features.frame import PATCH
from terrain_classifier.training.network.backbone import CHANNELS, Backbone, Unit
from terrain_classifier.training.network.paper import PatchNetwork
from terrain_classifier.training.network.tokens import IMAGENET_DEVIATION, IMAGENET_MEAN
from terrain_classifier.training.recipe import Network

FEATURES = 128
DECODER = 96  # channels


def _doubled(coarse: Tensor, fine: Tensor) -> Tensor:
    """Repeat each value 2 × 2, and cut the odd row or column that `fine` lacks."""
    doubled: Tensor = nn.functional.interpolate(coarse, scale_factor=2.0)
    return doubled[:, :, : fine.shape[2], : fine.shape[3]]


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
        middle = self.middle(middle + _doubled(coarse, middle))
        features: Tensor = self.last(fine + _doubled(middle, fine))
        return features


class TerrainNetwork(nn.Module):
    """From batch × 4 × height × width bytes to batch × rows × columns × `FEATURES`."""

    mean: Tensor
    gain: Tensor

    def __init__(self, options: Network) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([*IMAGENET_MEAN, 127.5]).view(4, 1, 1))
        fourth = 255 if options.architecture == "mobilenet" else 64  # it joins pretrained channels gently
        used = [options.channels.startswith("rgb")] * 3 + [options.channels != "rgb"]
        self.register_buffer("gain", (torch.tensor(used) / torch.tensor([*IMAGENET_DEVIATION, fourth])).view(4, 1, 1))
        self.body = FrameNetwork() if options.architecture == "mobilenet" else PatchNetwork(FEATURES)

    def forward(self, channels: Tensor) -> Tensor:
        features: Tensor = self.body((channels.float() - self.mean) * self.gain)
        return features.permute(0, 2, 3, 1)


def export_network(network: TerrainNetwork) -> bytes:
    """Return the network as ONNX, for one frame of any size."""
    folded = copy.deepcopy(network).eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    for unit in list(folded.modules()):
        if isinstance(unit, Unit):
            unit.fold()
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor cannot write the opset that old runtimes read.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            folded,
            (torch.zeros(1, 4, 30 * PATCH, 40 * PATCH, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=["channels"],
            output_names=["features"],
            dynamic_axes={"channels": {2: "height", 3: "width"}, "features": {1: "rows", 2: "columns"}},
            opset_version=13,
            dynamo=False,
        )
    return file.getvalue()
