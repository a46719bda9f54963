"""What torch's exporter made, put right for other computers and other back ends."""

from typing import Any

import numpy as np
from torch.onnx import ONNXProgram


def tidied(program: ONNXProgram, for_opencv: bool) -> Any:
    """As a ModelProto."""
    from onnxscript import ir, optimizer
    from onnxscript.ir.passes import common as passes

    if for_opencv:  # It needs the pattern rewrites, whose time is quadratic in the graph's size.
        program.optimize()
    else:
        optimizer.inline(program.model)
        optimizer.fold_constants(program.model, onnx_shape_inference=True)
        optimizer.remove_unused_nodes(program.model)
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(program.model)
    graph: Any = program.model.graph
    is_raw = graph.inputs[0].name == "pixels"
    wanted = (
        ("batch", "height", "width", "channels") if is_raw else ("batch", "", "height", "width")
    )
    names = dict(zip(graph.inputs[0].shape, wanted, strict=True))
    for value in (*graph.inputs, *graph.outputs):
        sides = (side if isinstance(side, int) else names.get(side) for side in value.shape)
        value.shape = ir.Shape(sides)
    for node in [*ir.traversal.RecursiveGraphIterator(graph)]:
        node.metadata_props.clear()  # Stack traces, with the paths of this computer.
        if node.op_type == "Unsqueeze" and node.graph is graph and node.inputs[1].is_initializer():
            _one_axis_at_a_time(node)
    optimizer.remove_unused_nodes(program.model)
    return program.model_proto


def _one_axis_at_a_time(node: Any) -> None:
    """The exporter joins two Unsqueeze nodes into one, which OpenCV cannot read."""
    from onnxscript import ir

    axes = np.sort(node.inputs[1].const_value.numpy(), axis=None)
    for axis in axes if len(axes) > 1 and axes[0] >= 0 else ():
        name = f"{node.name}_axis_{axis}"
        own = ir.Value(name=name, const_value=ir.tensor(axis[None], name=name))
        node.graph.register_initializer(own)
        node.replace_input_with(1, own)
        if axis != axes[-1]:
            node.graph.insert_before(node, before := ir.node("Unsqueeze", node.inputs))
            before.outputs[0].name = f"{name}_added"
            node.replace_input_with(0, before.outputs[0])
