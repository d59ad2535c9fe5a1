"""The network with the parts that only training needs, and its loss."""

import numpy as np
import torch
from torch import Tensor, nn

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.colour import rgb_histograms
from terrain_classifier.features.frame import PATCH
from terrain_classifier.training.network.model import FEATURES, TerrainNetwork
from terrain_classifier.training.network.teacher import HINT_FEATURES
from terrain_classifier.training.network.tokens import fast_dtype
from terrain_classifier.training.recipe import Recipe
from terrain_classifier.training.subclasses import fit_subclasses, nearest_subclasses

SUBCLASS_WEIGHT, TEACHER_WEIGHT = 0.1, 0.5


class Batch:
    """Views of one size. All but `channels` has one entry per patch that the network will answer for."""

    def __init__(self, channels: list[Array], colours: list[Array], allowed: list[Array], hints: list[Array]) -> None:
        self.channels = torch.from_numpy(np.stack(channels)).contiguous(memory_format=torch.channels_last)
        self.colours, self.allowed, self.hints = np.stack(colours), np.stack(allowed), np.stack(hints)


def patch_colours(rgb: Array) -> Array:
    """Return each patch's RGB histogram, from a sixteenth of its pixels."""
    return rgb_histograms(np.ascontiguousarray(rgb[2::4, 2::4]), PATCH // 4)


def set_loss(probabilities: Tensor, allowed: Tensor) -> Tensor:
    """Return the mean, over all patches, of −log of the total probability that the label allows; 0 if unlabelled."""
    return -(torch.log((probabilities * allowed).sum(dim=-1) + 1e-7) * allowed.any(dim=-1)).mean()


class Student(nn.Module):
    def __init__(self, recipe: Recipe, samples: list[Batch]) -> None:
        """The colour subclasses are found in `samples`."""
        super().__init__()
        colours = np.concatenate([batch.colours.reshape(-1, batch.colours.shape[-1]) for batch in samples])
        allowed = np.concatenate([batch.allowed.reshape(-1, len(recipe.classes)) for batch in samples])
        self.centres, self.owner = fit_subclasses(colours, allowed, recipe.subclasses, recipe.seed)
        self.membership = nn.functional.one_hot(torch.from_numpy(self.owner)).float()
        self.network = TerrainNetwork(recipe.network)
        self.subclasses = nn.Linear(FEATURES, len(self.owner))
        self.imitation, self.imitation_weight = nn.Linear(FEATURES, HINT_FEATURES), recipe.network.imitation

    def loss(self, batch: Batch) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=fast_dtype() == torch.bfloat16):
            hidden = self.network(batch.channels)
            logits, imitated = self.subclasses(hidden), self.imitation(hidden)
        subclasses = logits.float().softmax(dim=-1)
        classes, allowed = subclasses @ self.membership, torch.from_numpy(batch.allowed)
        nearest = torch.from_numpy(nearest_subclasses(batch.colours, self.centres, self.owner))
        loss = set_loss(classes, allowed) + SUBCLASS_WEIGHT * set_loss(subclasses, allowed[..., self.owner] & nearest)
        if batch.hints.size:
            taught, features = torch.from_numpy(batch.hints).float().split([classes.shape[-1], HINT_FEATURES], dim=-1)
            loss -= TEACHER_WEIGHT * (taught * torch.log(classes + 1e-7)).sum(dim=-1).mean()
            loss += self.imitation_weight * ((imitated - features).square().mean(dim=-1) * taught.sum(dim=-1)).mean()
        return loss
