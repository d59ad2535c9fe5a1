"""The network: RGB+LBP in, 128 features for every patch out."""

import copy
import io
import warnings

import torch
from torch import Tensor, nn

from terrain_classifier.arrays import Array
from terrain_classifier.features.frame import PATCH
from terrain_classifier.training.network.backbone import CHANNELS, Backbone, Unit
from terrain_classifier.training.network.tokens import IMAGENET_DEVIATION, IMAGENET_MEAN

FEATURES = 128
DECODER = 96  # channels


def _doubled(coarse: Tensor, fine: Tensor) -> Tensor:
    """Repeat each value 2 × 2, and cut the odd row or column that `fine` lacks."""
    doubled: Tensor = nn.functional.interpolate(coarse, scale_factor=2.0)
    return doubled[:, :, : fine.shape[2], : fine.shape[3]]


class TerrainNetwork(nn.Module):
    """Returns its last hidden layer. The softmax over colour subclasses serves only to train it."""

    membership: Tensor
    mean: Tensor
    gain: Tensor

    def __init__(self, owner: Array, lbp: bool = True) -> None:
        """`owner` gives the class of each colour subclass. Without `lbp` the fourth channel is held at zero."""
        super().__init__()
        self.register_buffer("membership", nn.functional.one_hot(torch.as_tensor(owner).long()).float())
        self.register_buffer("mean", torch.tensor([*IMAGENET_MEAN, 127.5]).view(4, 1, 1))
        self.register_buffer("gain", 1 / torch.tensor([*IMAGENET_DEVIATION, 255 if lbp else torch.inf]).view(4, 1, 1))
        self.backbone = Backbone(4)
        self.laterals = nn.ModuleList(Unit(channels, DECODER, linear=True) for channels in CHANNELS)
        self.middle = nn.Sequential(Unit(DECODER, DECODER, 3, groups=DECODER), Unit(DECODER, DECODER, linear=True))
        self.last = nn.Sequential(Unit(DECODER, DECODER, 3, groups=DECODER), Unit(DECODER, FEATURES))
        self.subclasses = nn.Linear(FEATURES, len(owner))

    def forward(self, channels: Tensor) -> Tensor:
        """From batch × 4 × height × width bytes to batch × rows × columns × `FEATURES`."""
        x = (channels.float() - self.mean) * self.gain
        fine, middle, coarse = (unit(y) for unit, y in zip(self.laterals, self.backbone(x), strict=True))
        middle = self.middle(middle + _doubled(coarse, middle))
        hidden: Tensor = self.last(fine + _doubled(middle, fine))
        return hidden.permute(0, 2, 3, 1)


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
            input_names=["rgb_lbp"],
            output_names=["features"],
            dynamic_axes={"rgb_lbp": {2: "height", 3: "width"}, "features": {1: "rows", 2: "columns"}},
            opset_version=13,
            dynamo=False,
        )
    return file.getvalue()
