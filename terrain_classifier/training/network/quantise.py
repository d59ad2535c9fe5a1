"""The network in 8 bits, as ONNX: static quantisation, calibrated on training views.

Each layer is run in floats and in 8 bits side by side. The floats set its range, and the mean difference between the
two goes into its bias (Nagel et al., 2019).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from terrain_classifier.training.network.backbone import InvertedBottleneck, Unit
from terrain_classifier.training.network.model import FEATURES, MIDDLE, FrameNetwork, TerrainNetwork, doubled, folded

# Without VNNI, x86 adds two products of a byte and a weight in 16 bits, and 2 × 255 × 64 is the most that fits.
LARGEST_WEIGHT = 64
MOST_ROWS = 1600  # of patches: 160 columns at ten to one
RANGE_SAMPLES = 200_000


@dataclass(frozen=True)
class _Value:
    """A tensor of bytes in the graph. In channel c, byte b stands for (b − zero) × step × gains[c].

    `exact` is what the float network gives for the calibration views, and `rounded` what this graph gives.
    """

    name: str
    step: float
    zero: int
    gains: Tensor
    exact: Tensor
    rounded: Tensor


def _rounded(values: Tensor, step: Tensor | float, zero: int) -> Tensor:
    return (values / step).round_().clamp_(-zero, 255 - zero).mul_(step)


def byte_range(values: Tensor) -> tuple[float, int]:
    """Return the step and zero point with the least error. Cubing it keeps rare large values from being cut off."""
    low, high = min(float(values.min()), 0), max(float(values.max()), 1e-6)
    sample = values.flatten()[:: values.numel() // RANGE_SAMPLES | 1]
    candidates = [
        ((top - bottom) / 255, round(-255 * bottom / (top - bottom)))
        for bottom in {low, 0.8 * low, 0.6 * low, 0.45 * low}
        for top in high * np.geomspace(0.3, 1, 8)
    ]
    step, zero = min(candidates, key=lambda pair: float((_rounded(sample, *pair) - sample).abs().pow(3).mean()))
    return float(step), zero


def _window_covariance(conv: nn.Conv2d, inputs: Tensor) -> Tensor:
    """Return groups × n × n, for the n values that one output of the convolution sees."""
    side, total = conv.kernel_size[0], torch.zeros(())
    centred = inputs - inputs.mean(dim=(0, 2, 3), keepdim=True)
    for views in centred.split(8):
        windows = nn.functional.unfold(views, side, padding=side // 2, stride=conv.stride)
        windows = windows.transpose(0, 1).reshape(conv.groups, conv.weight[0].numel(), -1)
        total = total + windows @ windows.mT
    return total


def weight_levels(weights: Tensor, covariance: Tensor) -> Tensor:
    """Round weights one input at a time, and let those not yet rounded make up for it (GPTQ: Frantar et al., 2023).

    Neighbouring pixels are much alike, so with plain rounding the errors add up, and drown the first layers' edges.
    """
    groups, count, _ = covariance.shape
    damping = 1e-3 * covariance.diagonal(dim1=1, dim2=2).mean(dim=1).view(-1, 1, 1) + 1e-6
    spread = torch.linalg.cholesky(torch.linalg.inv(covariance.double() + damping * torch.eye(count)), upper=True)
    levels = weights.double().reshape(groups, -1, count).clone()
    for n in range(count):
        error = levels[..., n] - levels[..., n].round().clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        levels[..., n:] -= error[..., None] * (spread[:, n, n:] / spread[:, n, n, None])[:, None]
    return levels.round().reshape(weights.shape).float()


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its output's name. An input is a name, or a NumPy constant."""
        names = []
        for entry in inputs:
            if not isinstance(entry, str):
                self.constants.append(numpy_helper.from_array(np.asarray(entry), f"c{len(self.constants)}"))
            names.append(entry if isinstance(entry, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    @staticmethod
    def operand(value: _Value) -> tuple[str, np.float32, np.uint8]:
        return value.name, np.float32(value.step), np.uint8(value.zero)

    def convolve(self, unit: Unit, x: _Value, even_out: bool) -> _Value:
        """With `even_out`, weak channels are amplified so that they use more of a byte's range."""
        conv = unit.conv
        input_gains = x.gains.view(-1, 1, 1, 1) if conv.groups > 1 else x.gains.view(1, -1, 1, 1)
        weights, inputs = conv.weight * input_gains, x.rounded / x.gains.view(-1, 1, 1)
        scales = weights.abs().amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-5) / LARGEST_WEIGHT
        levels = weight_levels(weights / scales, _window_covariance(conv, inputs))
        exact = conv(x.exact)
        rounded = nn.functional.conv2d(inputs, levels * scales, None, conv.stride, conv.padding, groups=conv.groups)
        bias = (exact - rounded).mean(dim=(0, 2, 3))
        rounded += bias.view(-1, 1, 1)
        if not unit.linear:
            exact.relu_()  # in the graph, a zero point of 0 does this
        peaks = exact.abs().amax(dim=(0, 2, 3))
        gains = (peaks / peaks.max().clamp(min=1e-6)).clamp(min=0.01) ** (0.5 if even_out else 0)
        step, zero = byte_range(exact / gains.view(-1, 1, 1))
        scales = scales.flatten()
        name = self.node(
            "QLinearConv",
            *self.operand(x),
            levels.numpy().astype(np.int8),
            (scales / gains).numpy(),
            np.zeros(len(scales), np.int8),
            np.float32(step),
            np.uint8(zero),
            (bias / scales / x.step).round().clamp(-(2**30), 2**30).numpy().astype(np.int32),
            group=conv.groups,
            strides=conv.stride,
            pads=2 * conv.padding,
        )
        return _Value(name, step, zero, gains, exact, _rounded(rounded, step * gains.view(-1, 1, 1), zero))

    def add(self, a: _Value, b: _Value) -> _Value:
        exact = a.exact + b.exact
        step, zero = byte_range(exact)
        operands = *self.operand(a), *self.operand(b), np.float32(step), np.uint8(zero)
        name = self.node("QLinearAdd", *operands, domain="com.microsoft")
        return _Value(name, step, zero, a.gains, exact, _rounded(a.rounded + b.rounded, step, zero))

    def add_doubled(self, fine: _Value, coarse: _Value) -> _Value:
        """The runtime keeps channels last, where gathering rows and columns is far faster than `Resize`."""
        shape = self.node("Shape", self.node("Transpose", fine.name, perm=(0, 2, 3, 1)))
        name = self.node("Transpose", coarse.name, perm=(0, 2, 3, 1))
        for axis in (2, 1):
            length = self.node("Gather", shape, np.array([axis], np.int64))
            halves = self.node("Slice", np.arange(MOST_ROWS, dtype=np.int32) // 2, np.zeros(1, np.int64), length)
            name = self.node("Gather", name, halves, axis=axis)
        name = self.node("Transpose", name, perm=(0, 3, 1, 2))
        exact, rounded = doubled(coarse.exact, fine.exact), doubled(coarse.rounded, fine.exact)
        return self.add(fine, replace(coarse, name=name, exact=exact, rounded=rounded))

    def run(self, module: nn.Module, x: _Value) -> _Value:
        if isinstance(module, Unit):  # only linear 1 × 1 units feed sums, whose channels must share a scale
            return self.convolve(module, x, even_out=not module.linear or module.conv.groups > 1)
        y = x
        for child in module.children():
            y = self.run(child, y)
        return self.add(x, y) if isinstance(module, InvertedBottleneck) and module.residual else y


@torch.no_grad()
def export_quantised(network: TerrainNetwork, views: Tensor) -> bytes:
    """Return ONNX for one frame of any size, with channels last. `views` is batch × 4 × height × width bytes."""
    body, graph = folded(network).body, _Builder()
    assert isinstance(body, FrameNetwork)
    body.backbone.stem.conv.weight *= network.gain
    centred = views.float() - MIDDLE
    x = _Value(graph.node("Transpose", "channels", perm=(0, 3, 1, 2)), 1, MIDDLE, torch.ones(4), centred, centred)

    stem, blocks, laterals = body.backbone.stem, list(body.backbone.blocks), []
    for stages, lateral in zip(([stem, *blocks[:2]], blocks[2:3], blocks[3:]), body.laterals, strict=True):
        x = graph.run(nn.Sequential(*stages), x)
        laterals.append(graph.run(lateral, x))
    fine, middle, coarse = laterals
    middle = graph.run(body.middle, graph.add_doubled(middle, coarse))
    depthwise, last = body.last
    assert isinstance(last, Unit)
    x = graph.convolve(last, graph.run(depthwise, graph.add_doubled(fine, middle)), even_out=False)
    x = replace(x, name=graph.node("Transpose", x.name, perm=(0, 2, 3, 1)))
    features = graph.node("DequantizeLinear", *graph.operand(x))

    proto = helper.make_graph(
        graph.nodes,
        "network",
        [helper.make_tensor_value_info("channels", TensorProto.UINT8, [1, "height", "width", 4])],
        [helper.make_tensor_value_info(features, TensorProto.FLOAT, [1, "rows", "columns", FEATURES])],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(proto, opset_imports=opsets, ir_version=7).SerializeToString())
