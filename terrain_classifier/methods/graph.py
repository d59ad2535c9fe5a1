"""Running an ONNX graph that may have come from a stranger."""

import onnx
import onnxruntime

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import ModelError

# Arithmetic only: nothing that loops, calls other code or touches a file.
OPERATORS = frozenset(
    "Add Cast Concat Constant Conv Gather Gemm Identity MaxPool Mul Relu Resize Shape Slice Softmax Sub "  # noqa: SIM905
    "Transpose TreeEnsembleRegressor Unsqueeze".split()
)


def _operators(data: bytes) -> set[str]:
    proto = onnx.load_from_string(data)
    return {node.op_type for node in proto.graph.node} | {f"function {f.name}" for f in proto.functions}


class Graph:
    """An ONNX graph with one input and one output."""

    def __init__(self, data: bytes, threads: int) -> None:
        if b"location" in data:  # the key by which a tensor names an external file
            raise ModelError("an ONNX part refers to another file; it must hold its own weights")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            if others := _operators(data) - OPERATORS:
                raise ValueError(f"it uses {', '.join(sorted(others))}, which a model may not")
            self._session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
            (self._input,) = [entry.name for entry in self._session.get_inputs()]
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"an ONNX part cannot be loaded: {error}") from error

    def __call__(self, batch: Array) -> Array:
        result: Array = self._session.run(None, {self._input: batch})[0]
        return result
