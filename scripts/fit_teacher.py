#!/usr/bin/env python3
"""Fit the head of the teacher that `adapt` uses, on the sources of the shipped recipes."""

import argparse
from pathlib import Path

import numpy as np

from terrain_classifier.common.files import share_directory, write_file
from terrain_classifier.methods.model import pack
from terrain_classifier.training.adapting.teaching import HEAD
from terrain_classifier.training.corpus import read_corpus
from terrain_classifier.training.network.clusters import NamedClusters
from terrain_classifier.training.network.teacher import labelled_tokens
from terrain_classifier.training.network.tokens import teacher_tokens
from terrain_classifier.training.perceptron import Schedule, fit_perceptron
from terrain_classifier.training.recipe import read_recipe
from terrain_classifier.training.softmax import balancing_weights

# Strong noise keeps the head from leaning on the few features that tell the training cameras apart.
SCHEDULE = Schedule(units=256, steps=3000, rate=1e-3, decay=0.1, noise=1.5)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds the sources of config/recipes/terrain.yaml")
parser.add_argument("--work", type=Path, default=Path("teacher.work"), help="where to cache the network's features")
parser.add_argument("--out", type=Path, default=share_directory() / HEAD)
arguments = parser.parse_args()

recipe = read_recipe("cnn_forest")
frames, network = read_corpus(arguments.data, recipe), recipe.labelling.teacher
grids = teacher_tokens(network, frames, arguments.work / "teacher")
clusters = NamedClusters.read(recipe.labelling.clusters, recipe.names)
features, allowed = labelled_tokens(frames, grids, clusters, np.random.default_rng(recipe.seed))
layers = fit_perceptron(features, allowed, balancing_weights(allowed, 0.4), SCHEDULE, recipe.seed)
halved = {name: layer.astype(np.float16) for name, layer in layers.items()}
write_file(arguments.out, pack(**halved, network=network, classes=recipe.names))
print(f"Wrote {arguments.out}, fitted on {len(features)} patches")
