"""Running an ONNX graph that may have come from a stranger."""

from functools import cached_property

import onnx
import onnxruntime

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_GRAPH_BYTES, MAX_GRAPH_NODES, MAX_GRAPH_OPERATIONS
from terrain_classifier.errors import ModelError
from terrain_classifier.methods.graph_cost import graph_cost

# Arithmetic only: nothing that loops, calls other code or touches a file.
OPERATORS = frozenset(
    "Add Cast Concat Constant Conv DequantizeLinear Gather Gemm Identity MaxPool Mul QLinearConv Relu "  # noqa: SIM905
    "Resize Shape Slice Softmax Sub Transpose Unsqueeze "
    "ai.onnx.ml.TreeEnsembleRegressor com.microsoft.QLinearAdd".split()
)


def _check_contents(model: onnx.ModelProto) -> None:
    nodes = model.graph.node
    if len(nodes) > MAX_GRAPH_NODES:
        raise ValueError(f"it has over {MAX_GRAPH_NODES} nodes")
    used = {f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes}
    if others := (used - OPERATORS) | {f"function {function.name}" for function in model.functions}:
        raise ValueError(f"it uses {', '.join(sorted(others))}, which a model may not")
    attributes = [attribute for node in nodes for attribute in node.attribute]
    if model.graph.sparse_initializer or any(
        a.HasField("g") or a.HasField("sparse_tensor") or a.graphs or a.sparse_tensors for a in attributes
    ):
        raise ValueError("it holds a subgraph or a sparse tensor, which a model may not")
    tensors = [*model.graph.initializer, *(tensor for a in attributes for tensor in (a.t, *a.tensors))]
    if any(tensor.data_location == onnx.TensorProto.EXTERNAL or tensor.external_data for tensor in tensors):
        raise ValueError("it refers to another file; it must hold its own weights")


class Graph:
    """An ONNX graph with one input and one output. It runs only on shapes for which its cost is within the limits."""

    def __init__(self, data: bytes, threads: int) -> None:
        self._threads = threads
        self._affordable: set[tuple[int, ...]] = set()
        try:
            self._model = onnx.load_from_string(data)
            _check_contents(self._model)
            weights = {tensor.name for tensor in self._model.graph.initializer}
            (entry,) = [entry for entry in self._model.graph.input if entry.name not in weights]
        except Exception as error:  # the errors of ONNX and its runtime share no narrower base
            raise ModelError(f"an ONNX part cannot be loaded: {error}") from error
        self._input = entry.name
        self.input_shape = tuple(d.dim_value or None for d in entry.type.tensor_type.shape.dim)

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        """Made after the first check of the cost, since loading already runs the nodes whose inputs are constant."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.load_model_format", "ONNX")
        return onnxruntime.InferenceSession(self._model.SerializeToString(), options, ["CPUExecutionProvider"])

    def _check_cost(self, batch: Array) -> None:
        operations, memory = graph_cost(self._model, self._input, batch)
        if operations > MAX_GRAPH_OPERATIONS or memory > MAX_GRAPH_BYTES:
            raise ValueError(
                f"one frame would take {operations / 1e9:.3g} billion operations and {memory / 2**30:.3g} GB; "
                f"the limits are {MAX_GRAPH_OPERATIONS / 1e9:g} billion and {MAX_GRAPH_BYTES / 2**30:g} GB"
            )
        self._affordable.add(batch.shape)

    def __call__(self, batch: Array) -> Array:
        try:
            if batch.shape not in self._affordable:
                self._check_cost(batch)
            result: Array = self._session.run(None, {self._input: batch})[0]
        except Exception as error:
            raise ModelError(f"an ONNX part cannot be run: {error}") from error
        return result
