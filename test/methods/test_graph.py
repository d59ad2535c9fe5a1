import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from terrain_classifier.errors import ModelError
from terrain_classifier.methods.graph import Graph
from terrain_classifier.methods.graph_cost import graph_cost
from terrain_classifier.methods.model import load_model

node = helper.make_node
IMAGE = np.ones((1, 1, 100, 100), np.float32)


def model_of(*nodes, **constants):
    """A graph from x to y."""
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy")
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(helper.make_graph(nodes, "g", *ends, tensors), opset_imports=opsets, ir_version=7)


def run(model, batch=IMAGE):
    return Graph(model.SerializeToString(), 1)(batch)


def test_the_word_location_is_no_reason_to_refuse():
    assert (run(model_of(node("Add", ["x", "location"], ["y"]), location=np.float32([2]))) == 3).all()


@pytest.mark.parametrize("place", ["initializer", "attribute"])
def test_weights_in_another_file_are_refused(place):
    weights = numpy_helper.from_array(np.float32([2]), "w")
    onnx.external_data_helper.set_external_data(weights, "weights.bin")
    constants = [node("Constant", [], ["w"], value=weights)] * (place == "attribute")
    model = model_of(*constants, node("Add", ["x", "w"], ["y"]))
    model.graph.initializer.extend([weights] * (place == "initializer"))
    with pytest.raises(ModelError, match="another file"):
        run(model)


@pytest.mark.parametrize(("operator", "domain"), [("Loop", ""), ("Relu", "my.library")])
def test_only_known_arithmetic_is_allowed(operator, domain):
    with pytest.raises(ModelError, match=f"uses .*{operator}"):
        run(model_of(node(operator, ["x"], ["y"], domain=domain)))


def test_the_cost_of_a_convolution():
    model = model_of(node("Conv", ["x", "w"], ["y"]), w=np.ones((2, 1, 3, 3), np.float32))
    outputs = 2 * 98 * 98
    assert graph_cost(model, "x", IMAGE) == ((9 + 20) * outputs, 4 * (100 * 100 + 18 + outputs) + 98 * 98 * 9 * 8)


COSTLY = {
    "resize": model_of(node("Resize", ["x", "", "s"], ["y"]), s=np.float32([1, 1, 1000, 1000])),
    "padding": model_of(node("Conv", ["x", "w"], ["y"], pads=[10**5] * 4), w=np.ones((1, 1, 1, 1), np.float32)),
    "pooling": model_of(node("MaxPool", ["x"], ["y"], kernel_shape=[1000, 1000], pads=[999] * 4)),
    "constants": model_of(
        node("Add", ["a", "b"], ["y"]), a=np.ones((10**5, 1), np.float32), b=np.ones((1, 10**5), np.float32)
    ),
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_small_file_that_would_take_long_or_much_memory_is_refused(name):
    with pytest.raises(ModelError, match="the limits are"):
        run(COSTLY[name])


def test_each_new_shape_is_checked():
    square = model_of(node("Transpose", ["x"], ["t"]), node("Add", ["x", "t"], ["y"]))
    graph = Graph(square.SerializeToString(), 1)
    assert graph(np.ones((3, 1), np.float32)).shape == (3, 3)
    with pytest.raises(ModelError, match="the limits are"):
        graph(np.ones((10**5, 1), np.float32))


def test_a_size_that_depends_on_the_image_is_refused():
    with pytest.raises(ModelError, match="depends on the image"):
        run(model_of(node("Resize", ["x", "", "x"], ["y"])), np.ones(1, np.float32))


def test_a_tree_with_a_loop_is_refused():
    model = onnx.load_from_string(load_model("cnn_forest").parts["forest.onnx"])
    next(a for a in model.graph.node[-1].attribute if a.name == "nodes_truenodeids").ints[0] = 0
    with pytest.raises(ModelError, match="leads back"):
        run(model, np.ones((5, 128), np.float32))


def test_the_shipped_networks_sums_cannot_saturate_without_vnni():
    """Such a processor adds two products of a byte and a weight in 16 bits."""
    graph = onnx.load_from_string(load_model("cnn_forest").parts["network.onnx"]).graph
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = [tensors[entry.input[3]].astype(int) for entry in graph.node if entry.op_type == "QLinearConv"]
    assert len(weights) > 40 and 2 * 255 * max(np.abs(layer).max() for layer in weights) < 2**15
