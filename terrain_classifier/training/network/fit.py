"""Training the network."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from terrain_classifier.common.files import replacing
from terrain_classifier.common.progress import progress
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.network.backbone import Backbone
from terrain_classifier.training.network.batches import SHAPES, PatchBatches, SceneBatches
from terrain_classifier.training.network.model import FrameNetwork, TerrainNetwork, export_network
from terrain_classifier.training.network.quantise import export_quantised
from terrain_classifier.training.network.student import Student
from terrain_classifier.training.recipe import Network, Recipe

CHECKPOINT_STEPS = 500
SAMPLE_BATCHES = 60  # that find the subclasses, and at the end the normalisation's statistics
CALIBRATION_BATCHES = 12
# Of the backbone's rate, from its stem to its last block. A small change to an early layer upsets all that follow.
STAGE_RATES = 0.1, 0.1, 0.25, 0.5, 1, 1
SETTLING = 20  # steps of training for each that the decoder gets after a rewind
EARLY_SHARE = 0.2  # of the steps. After those the first layers are left alone, which saves a quarter of the time


def _optimiser(student: Student, options: Network) -> torch.optim.Optimizer:
    """Each group of parameters has its `peak` rate. Pretrained ones change more slowly."""
    body = student.network.body
    if not isinstance(body, FrameNetwork):
        return torch.optim.SGD(
            [{"params": student.parameters(), "peak": options.rate}], momentum=0.9, weight_decay=1e-6
        )
    stages = [body.backbone.stem, *body.backbone.blocks] if options.pretrained else []
    slow = {p for stage in stages for p in stage.parameters()}
    groups = [{"params": [p for p in student.parameters() if p not in slow], "peak": options.rate}]
    for stage, share in zip(stages, STAGE_RATES, strict=False):
        groups.append({"params": list(stage.parameters()), "peak": options.rate * options.backbone_rate * share})
    return torch.optim.AdamW(groups, weight_decay=0.03, fused=True)


def _rewind(student: Student, backbone: Backbone, batches: SceneBatches | PatchBatches, options: Network) -> None:
    """Average the backbone with its pretrained weights (Wortsman et al., 2022), and let the decoder settle on that.

    Long training fits the training cameras at the cost of features that carry over to others.
    """
    pretrained = Backbone(backbone.stem.conv.in_channels)
    pretrained.load_pretrained()
    backbone.requires_grad_(False)
    for trained, original in zip(backbone.parameters(), pretrained.parameters(), strict=True):
        trained.lerp_(original.detach(), options.rewind)
    optimiser = torch.optim.AdamW([p for p in student.parameters() if p.requires_grad], weight_decay=0.03, fused=True)
    steps = options.steps // SETTLING
    for step in progress(range(steps), "decoder", "step"):
        optimiser.param_groups[0]["lr"] = options.rate / 3 * min((step + 1) / 50, 1 - step / steps)
        optimiser.zero_grad()
        student.loss(batches[step]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()


def fit_network(frames: Sequence[Frame], recipe: Recipe, checkpoint: Path) -> TerrainNetwork:
    """Train from the start, or go on from `checkpoint` if it exists."""
    options, steps = recipe.network, recipe.network.steps
    torch.manual_seed(recipe.seed)
    batches = (SceneBatches if options.architecture == "mobilenet" else PatchBatches)(frames, recipe)
    samples = [batches[steps + n] for n in range(min(SAMPLE_BATCHES, steps + 1))]
    student = Student(recipe, samples)
    body = student.network.body
    if options.pretrained and isinstance(body, FrameNetwork):
        body.backbone.load_pretrained()
    student.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(student, options)

    start = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        student.load_state_dict(saved["student"])
        optimiser.load_state_dict(saved["optimiser"])
        start = saved["step"]

    for step in progress(range(start, steps), "network", "step", steps, start):
        torch.manual_seed(recipe.seed + step)
        for group in optimiser.param_groups:  # warm up, hold, and fall to zero over the last 60%
            group["lr"] = group["peak"] * min((step + 1) / min(200, 0.1 * steps), 1, (1 - step / steps) / 0.6)
        if options.pretrained and isinstance(body, FrameNetwork) and step >= EARLY_SHARE * steps:
            nn.ModuleList([body.backbone.stem, body.backbone.blocks[0]]).requires_grad_(False)
        optimiser.zero_grad()
        student.loss(batches[step]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        if (step + 1) % CHECKPOINT_STEPS == 0:
            with replacing(checkpoint) as scratch:
                torch.save(
                    {"student": student.state_dict(), "optimiser": optimiser.state_dict(), "step": step + 1}, scratch
                )

    if options.pretrained and isinstance(body, FrameNetwork) and options.rewind:
        _rewind(student, body.backbone, batches, options)
    # The running statistics remember only the last few batches; average them over many.
    torch.optim.swa_utils.update_bn([batch.channels for batch in samples], student.network)
    return student.network.eval()


def exported(network: TerrainNetwork, frames: Sequence[Frame], recipe: Recipe) -> bytes:
    """Return the network as ONNX, in 8 bits if the recipe asks for that. The paper's stays in floats."""
    if not (recipe.network.quantise and isinstance(network.body, FrameNetwork)):
        return export_network(network)
    batches = SceneBatches(frames, recipe)
    count = min(CALIBRATION_BATCHES, 1 + recipe.network.steps // 100)
    return export_quantised(network, torch.cat([batches[len(SHAPES) * n].channels for n in range(count)]))
