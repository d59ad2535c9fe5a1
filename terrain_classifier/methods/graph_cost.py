"""The work and memory that an ONNX graph needs for an input of a given shape, found without running it."""

from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from terrain_classifier.common.arrays import Array

SMALL = 16  # values; shapes are computed from tensors no larger than this
STEP_COST = 20  # multiply-adds that take as long as a step down a tree, or any other work on one value

Shape = tuple[int, ...]


def _shape(kind: onnx.TypeProto) -> Shape:
    dimensions = kind.tensor_type.shape.dim
    if not kind.tensor_type.HasField("shape") or not all(
        d.HasField("dim_value") and d.dim_value >= 0 for d in dimensions
    ):
        raise ValueError("the size of a tensor depends on the image's content")
    return tuple(d.dim_value for d in dimensions)


def _tree_steps(trees: dict[str, Any]) -> int:
    """Return the most steps that one sample can take through all trees, and the most values that it can collect."""
    columns = (trees[f"nodes_{key}"] for key in ("treeids", "nodeids", "modes", "truenodeids", "falsenodeids"))
    depths: dict[tuple[int, int], int] = {}
    deepest: dict[int, int] = {}
    for tree, node, mode, *children in sorted(zip(*columns, strict=True)):
        depth = depths.get((tree, node), 1)
        deepest[tree] = max(deepest.get(tree, 0), depth)
        for child in children if mode != b"LEAF" else ():
            if child <= node:
                raise ValueError("a tree's branch leads back to an earlier node")
            depths[tree, child] = max(depths.get((tree, child), 0), depth + 1)
    leaves = np.column_stack([trees["target_treeids"], trees["target_nodeids"]])
    return sum(deepest.values()) + len(deepest) * int(np.unique(leaves, axis=0, return_counts=True)[1].max())


def _small_value(node: onnx.NodeProto, options: dict[str, Any], shapes: list[Shape], known: list[Any]) -> Array | None:
    """Return the node's output if it is one of the steps by which a graph works out a shape."""
    if node.op_type == "Constant" and "value" in options:
        return numpy_helper.to_array(options["value"])
    if node.op_type == "Shape" and not options:
        return np.array(shapes[0], np.int64)
    if node.op_type in ("Gather", "Unsqueeze") and len(known) == 2 and all(value is not None for value in known):
        values, index = map(numpy_helper.to_array, known)
        if node.op_type == "Gather":
            return np.asarray(values.take(index, options.get("axis", 0)))
        return np.expand_dims(values, tuple(index.ravel()))
    return None


def _work(operator: str, options: dict[str, Any], inputs: list[Shape], output: Shape) -> tuple[int, int]:
    """Return the multiply-adds, and the bytes of scratch space."""
    if operator in ("Conv", "QLinearConv"):
        kernel = inputs[1 if operator == "Conv" else 3]
        window_bytes = prod(kernel[2:]) * max(inputs[0][1], 8)  # its channels unrolled, or pointers to them
        return prod(output) * prod(kernel[1:]), output[0] * prod(output[2:]) * window_bytes
    if operator == "Gemm":
        return prod(output) * inputs[0][0 if options.get("transA") else 1], 0
    if operator == "MaxPool":
        return prod(output) * prod(options["kernel_shape"]), 0
    if operator == "TreeEnsembleRegressor":
        return output[0] * STEP_COST * _tree_steps(options), 0
    if operator == "Resize" and options.get("mode", b"nearest") != b"nearest":
        raise ValueError("it resizes by other means than the nearest value")
    return 0, 0


def _output_types(
    node: onnx.NodeProto, opsets: Any, types: dict[str, onnx.TypeProto], values: dict[str, onnx.TensorProto]
) -> dict[str, onnx.TypeProto]:
    if node.op_type == "QLinearAdd":  # ONNX Runtime's own, so ONNX has no rule for it
        shape = np.broadcast_shapes(*(_shape(types[node.input[n]]) for n in (0, 3)))
        return {node.output[0]: helper.make_tensor_type_proto(onnx.TensorProto.UINT8, shape)}
    if node.op_type == "TreeEnsembleRegressor":  # older opsets infer no shape for it
        shape = _shape(types[node.input[0]])[0], next(a.i for a in node.attribute if a.name == "n_targets")
        return {node.output[0]: helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, shape)}
    (version,) = {entry.version for entry in opsets if entry.domain in ("", "ai.onnx")}
    names = list(filter(None, node.input))
    return shape_inference.infer_node_outputs(
        onnx.defs.get_schema(node.op_type, version),
        node,
        {name: types[name] for name in names} | {"": onnx.TypeProto()},
        {name: values[name] for name in names if name in values},
    )


def graph_cost(model: onnx.ModelProto, name: str, batch: Array) -> tuple[int, int]:
    """Return the multiply-adds, and the bytes of all tensors together, when the input `name` is like `batch`.

    Shapes are derived node by node. Those that the file declares are not trusted.
    """
    tensors = model.graph.initializer
    types = {tensor.name: helper.make_tensor_type_proto(tensor.data_type, tensor.dims) for tensor in tensors}
    types[name] = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(batch.dtype), batch.shape)
    values = {tensor.name: tensor for tensor in tensors if prod(tensor.dims) <= SMALL}
    work = memory = 0
    for node in model.graph.node:
        if len(node.output) != 1 or node.output[0] in types:
            raise ValueError("each node must have one output, with a name of its own")
        options = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        inputs, result = [_shape(types[entry]) for entry in node.input if entry], node.output[0]
        types[result] = _output_types(node, model.opset_import, types, values).get(result, onnx.TypeProto())
        output = _shape(types[result])
        if prod(output) <= SMALL:
            value = _small_value(node, options, inputs, [values.get(entry) for entry in node.input])
            values |= {} if value is None else {result: numpy_helper.from_array(value, result)}
        operations, scratch = _work(node.op_type, options, inputs, output)
        work, memory = work + operations + STEP_COST * prod(output), memory + scratch
    for kind in types.values():
        if kind.tensor_type.elem_type == onnx.TensorProto.STRING:
            raise ValueError("a tensor holds text")
        memory += prod(_shape(kind)) * helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type).itemsize
    return work, memory
