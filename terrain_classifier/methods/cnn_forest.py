"""RGB+LBP into a network, with a random forest as its head (He, Lai, Hou)."""

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import Document, validate
from terrain_classifier.errors import ModelError
from terrain_classifier.features.channels import Channels, network_input
from terrain_classifier.methods.graph import Graph
from terrain_classifier.methods.model import Model

NETWORK = "network.onnx"
FOREST = "forest.onnx"


class NetworkInput(Document):
    channels: Channels = "rgb+lbp"


class NetworkFeatures:
    """Runs once over the whole frame, so that patches share work and see their surroundings."""

    def __init__(self, model: Model, threads: int) -> None:
        self._channels = validate(NetworkInput, model.manifest.features, "the model's features", ModelError).channels
        self._network = Graph(model.part(NETWORK), threads)
        self._axes = (1, 2, 0) if self._network.input_shape[-1:] == (4,) else (0, 1, 2)  # channels last, or first

    def __call__(self, frame: Array) -> Array:
        return self._network(network_input(frame, self._channels).transpose(self._axes)[None])[0]


class Forest:
    def __init__(self, model: Model, threads: int) -> None:
        self._forest = Graph(model.part(FOREST), threads)

    def scores(self, features: Array) -> Array:
        return np.log(self._forest(features) + np.float32(1e-9))

    def __call__(self, features: Array) -> Array:
        return self._forest(features.reshape(-1, features.shape[2])).reshape(*features.shape[:2], -1)
