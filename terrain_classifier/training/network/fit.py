"""Training the network."""

from collections.abc import Sequence
from pathlib import Path

import torch

from terrain_classifier.common.files import replacing
from terrain_classifier.common.progress import progress
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.network.batches import PatchBatches, SceneBatches
from terrain_classifier.training.network.model import FrameNetwork, TerrainNetwork
from terrain_classifier.training.network.student import Student
from terrain_classifier.training.recipe import Network, Recipe

CHECKPOINT_STEPS = 500
SAMPLE_BATCHES = 60  # that find the subclasses, and at the end the normalisation's statistics


def _optimiser(student: Student, options: Network) -> torch.optim.Optimizer:
    """Each group of parameters has its `peak` rate. Pretrained ones change more slowly."""
    body = student.network.body
    if not isinstance(body, FrameNetwork):
        return torch.optim.SGD(
            [{"params": student.parameters(), "peak": options.rate}], momentum=0.9, weight_decay=1e-6
        )
    slow = set(body.backbone.parameters()) if options.pretrained else set()
    groups = [
        {"params": [p for p in student.parameters() if p in slow], "peak": options.rate / 3},
        {"params": [p for p in student.parameters() if p not in slow], "peak": options.rate},
    ]
    return torch.optim.AdamW(groups, weight_decay=0.03, fused=True)


def fit_network(frames: Sequence[Frame], recipe: Recipe, checkpoint: Path) -> TerrainNetwork:
    """Train from the start, or go on from `checkpoint` if it exists."""
    options, steps = recipe.network, recipe.network.steps
    torch.manual_seed(recipe.seed)
    batches = (SceneBatches if options.architecture == "mobilenet" else PatchBatches)(frames, recipe)
    samples = [batches[steps + n] for n in range(min(SAMPLE_BATCHES, steps + 1))]
    student = Student(recipe, samples)
    if options.pretrained and isinstance(student.network.body, FrameNetwork):
        student.network.body.backbone.load_pretrained()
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
        optimiser.zero_grad()
        student.loss(batches[step]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        if (step + 1) % CHECKPOINT_STEPS == 0:
            with replacing(checkpoint) as scratch:
                torch.save(
                    {"student": student.state_dict(), "optimiser": optimiser.state_dict(), "step": step + 1}, scratch
                )

    # The running statistics remember only the last few batches; average them over many.
    torch.optim.swa_utils.update_bn([batch.channels for batch in samples], student.network)
    return student.network.eval()
