"""Training the network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from terrain_classifier.arrays import Array
from terrain_classifier.features.colour import rgb_histograms
from terrain_classifier.features.frame import PATCH
from terrain_classifier.features.lbp import rgb_lbp
from terrain_classifier.files import replacing
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.network.model import FEATURES, TerrainNetwork
from terrain_classifier.training.network.teacher import HINT_FEATURES
from terrain_classifier.training.network.tokens import fast_dtype
from terrain_classifier.training.recipe import Recipe
from terrain_classifier.training.scenes import Scenes
from terrain_classifier.training.subclasses import fit_subclasses, nearest_subclasses

# Views, height and width of a batch. Small views give variety, and large ones the context of a whole frame.
BATCHES = ((14, 160, 160), (14, 160, 160), (8, 176, 256))
SUBCLASS_WEIGHT, TEACHER_WEIGHT, IMITATION_WEIGHT = 0.1, 0.5, 1.0
CHECKPOINT_STEPS = 500


def _colours(rgb: Array) -> Array:
    """Return each patch's RGB histogram, from a sixteenth of its pixels."""
    return rgb_histograms(np.ascontiguousarray(rgb[2::4, 2::4]), PATCH // 4)


def set_loss(probabilities: Tensor, allowed: Tensor) -> Tensor:
    """Return the mean, over all patches, of −log of the total probability that the label allows; 0 if unlabelled."""
    return -(torch.log((probabilities * allowed).sum(dim=-1) + 1e-7) * allowed.any(dim=-1)).mean()


class Student(nn.Module):
    """The network with the parts that only training needs."""

    def __init__(self, recipe: Recipe, scenes: Scenes) -> None:
        super().__init__()
        views = [scenes.draw(160, 160) for _ in range(min(600, 10 * recipe.network.steps))]
        colours = np.concatenate([_colours(view.rgb).reshape(-1, 48) for view in views])
        allowed = np.concatenate([scenes.allowed(view).reshape(-1, len(recipe.classes)) for view in views])
        self.centres, self.owner = fit_subclasses(colours, allowed, recipe.subclasses, recipe.seed)
        self.network = TerrainNetwork(self.owner, recipe.network.lbp)
        self.imitation = nn.Linear(FEATURES, HINT_FEATURES)
        if recipe.network.backbone:
            self.network.backbone.load_pretrained(recipe.network.backbone)

    def loss(self, scenes: Scenes, count: int, height: int, width: int) -> Tensor:
        views = [scenes.draw(height, width) for _ in range(count)]
        channels = torch.from_numpy(np.stack([rgb_lbp(view.rgb) for view in views]))
        allowed = torch.from_numpy(np.stack([scenes.allowed(view) for view in views]))
        nearest = nearest_subclasses(np.stack([_colours(view.rgb) for view in views]), self.centres, self.owner)

        with torch.autocast("cpu", fast_dtype(), enabled=fast_dtype() != torch.float32):
            hidden = self.network(channels.contiguous(memory_format=torch.channels_last))
            logits, imitated = self.network.subclasses(hidden), self.imitation(hidden)
        subclasses = logits.float().softmax(dim=-1)
        classes = subclasses @ self.network.membership
        loss = set_loss(classes, allowed)
        loss = loss + SUBCLASS_WEIGHT * set_loss(subclasses, allowed[..., self.owner] & torch.from_numpy(nearest))

        hints = torch.from_numpy(np.stack([view.hints for view in views]))
        if hints.numel():
            taught, features = hints[..., :-HINT_FEATURES], hints[..., -HINT_FEATURES:]
            unlabelled = ~allowed.any(dim=-1)
            loss = loss - TEACHER_WEIGHT * ((taught * torch.log(classes + 1e-7)).sum(dim=-1) * unlabelled).mean()
            loss = loss + IMITATION_WEIGHT * ((imitated - features).square().mean(dim=-1) * taught.sum(dim=-1)).mean()
        return loss


def fit_network(frames: Sequence[Frame], recipe: Recipe, checkpoint: Path) -> TerrainNetwork:
    """Train from the start, or from `checkpoint` if it exists. Either way gives the same network."""
    torch.manual_seed(recipe.seed)
    scenes = Scenes(frames, recipe, np.random.default_rng(recipe.seed))
    student = Student(recipe, scenes).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    steps, rate = recipe.network.steps, recipe.network.rate
    pretrained = set(student.network.backbone.parameters()) if recipe.network.backbone else set()
    groups = [
        {"params": [p for p in student.parameters() if (p in pretrained) == slow], "peak": rate / 3 if slow else rate}
        for slow in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.03, fused=True)

    start = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        student.load_state_dict(saved["student"])
        optimiser.load_state_dict(saved["optimiser"])
        start = saved["step"]

    progress = trange(start, steps, initial=start, total=steps, desc="network", unit="step", disable=None)
    for step in progress:
        scenes.rng = np.random.default_rng([recipe.seed, step])
        for group in optimiser.param_groups:  # warm up, hold, and fall to zero over the last 60%
            group["lr"] = group["peak"] * min((step + 1) / min(200, 0.1 * steps), 1, (1 - step / steps) / 0.6)
        loss = student.loss(scenes, *BATCHES[step % len(BATCHES)])
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            with replacing(checkpoint) as scratch:
                state = {"student": student.state_dict(), "optimiser": optimiser.state_dict(), "step": step + 1}
                torch.save(state, scratch)

    # The running statistics remember only the last few small batches; average them over many large ones.
    network: TerrainNetwork = student.network
    scenes.rng = np.random.default_rng([recipe.seed, steps])
    batches = ([rgb_lbp(scenes.draw(192, 256).rgb) for _ in range(24)] for _ in range(min(40, steps)))
    torch.optim.swa_utils.update_bn((torch.from_numpy(np.stack(batch)) for batch in batches), network)
    return network.eval()
