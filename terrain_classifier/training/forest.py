"""Fitting the forest head, and writing it as ONNX.

A tree splits on one feature at a time, so a forest small enough to be fast cannot find the oblique boundaries in
a network's features. A softmax layer therefore comes first, and the trees see its probabilities beside the features.
"""

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestRegressor

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.metrics import softmax
from terrain_classifier.methods.cnn_forest import FOREST
from terrain_classifier.training.patches import Patches
from terrain_classifier.training.recipe import Head
from terrain_classifier.training.softmax import fit_softmax, within

TREE_SAMPLES = 30_000
OPSETS = {"": 13, "ai.onnx.ml": 1}


def fit_trees(inputs: Array, targets: Array, weights: Array, options: Head, seed: int) -> RandomForestRegressor:
    """Regress on probabilities, which for certain labels splits as the Gini index does."""
    forest = RandomForestRegressor(
        options.trees,
        max_leaf_nodes=options.leaves,
        min_samples_leaf=max(1, min(10, len(inputs) // 1000)),
        max_features=0.3,
        max_samples=min(len(inputs), TREE_SAMPLES),
        random_state=seed,
    )
    return forest.fit(inputs, targets, sample_weight=weights)


def _ensemble(forest: RandomForestRegressor) -> NodeProto:
    """Return the forest as one node, from `inputs` to `forest`."""
    example = np.zeros((1, forest.n_features_in_), np.float32)
    (node,) = to_onnx(forest, example, target_opset=OPSETS).graph.node
    node.input[:], node.output[:] = ["inputs"], ["forest"]
    return node


def export_head(matrix: Array, bias: Array, forest: RandomForestRegressor | None) -> bytes:
    """Return the softmax layer, and after it the forest if there is one, as ONNX."""
    nodes = [
        helper.make_node("Gemm", ["features", "matrix", "bias"], ["scores"]),
        helper.make_node("Softmax", ["scores"], ["softmax"]),
    ]
    if forest is not None:
        nodes += [
            helper.make_node("Concat", ["softmax", "features"], ["inputs"], axis=1),
            _ensemble(forest),
        ]
    graph = helper.make_graph(
        nodes,
        "head",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["patches", len(matrix)])],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, ["patches", len(bias)])],
        [numpy_helper.from_array(matrix, "matrix"), numpy_helper.from_array(bias, "bias")],
    )
    opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=7).SerializeToString())


def fit_forest(patches: Patches, weights: Array, options: Head, seed: int) -> dict[str, bytes]:
    """A label that allows several classes is shared among them as the softmax believes, and never given to one."""
    features = patches.features
    mean, spread = features.mean(axis=0), features.std() + np.float32(1e-6)
    matrix, bias = fit_softmax((features - mean) / spread, patches.allowed, weights, decay=3e-4)
    matrix, bias = matrix / spread, bias - mean @ matrix / spread
    if options.kind == "softmax":
        return {FOREST: export_head(matrix, bias, None)}
    probabilities = softmax(features @ matrix + bias)
    targets = within(probabilities, patches.allowed)
    return {
        FOREST: export_head(
            matrix, bias, fit_trees(np.hstack([probabilities, features]), targets, weights, options, seed)
        )
    }
