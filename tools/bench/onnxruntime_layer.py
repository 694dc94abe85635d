"""A convolution layer in ONNX Runtime, in its own layout and with its own fusions."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from tools.bench.peer_layer import PeerLayer
from tools.bench.rounds import CALLS_IN_TURN
from tools.scripting.arrays import Array, aligned
from tools.scripting.peers import onnx_options


def _model(layer: PeerLayer) -> bytes:
    weights = layer.weights.transpose((2, 3, 0, 1) if layer.is_depthwise else (3, 2, 0, 1))
    constants = {"w": weights, "bias": layer.bias}
    groups = len(weights) if layer.is_depthwise else 1
    nodes = [
        helper.make_node(
            "Conv",
            ["x0", "w", "bias"],
            ["y0"],
            group=groups,
            strides=[layer.stride] * 2,
            pads=[layer.padding] * 4,
        )
    ]
    operand = "x1"
    if layer.residual_factor != 1:
        constants["factor"] = np.array(layer.residual_factor, np.float32)
        nodes.append(helper.make_node("Mul", ["x1", "factor"], [operand := "scaled"]))
    steps = [("Add", [operand])] if len(layer.activations) > 1 else []
    if layer.slopes is not None:
        constants["slopes"] = layer.slopes.reshape(-1, 1, 1)
        steps.append(("PRelu", ["slopes"]))
    elif layer.function:
        steps.append((layer.function.capitalize(), []))
    nodes += [helper.make_node(kind, [f"y{k}", *more], [f"y{k + 1}"]) for k, (kind, more) in enumerate(steps)]
    graph = helper.make_graph(
        nodes,
        "layer",
        [
            helper.make_tensor_value_info(f"x{k}", TensorProto.FLOAT, x.transpose(0, 3, 1, 2).shape)
            for k, x in enumerate(layer.activations)
        ],
        [helper.make_tensor_value_info(f"y{len(steps)}", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return bytes(
        helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9
        ).SerializeToString()
    )


class OnnxRuntimeLayer:
    """Timed by its own profiler, so that conversions to and from its blocked layout can be left out."""

    def __init__(self, layer: PeerLayer, threads: int, spins: bool, folder: Path) -> None:
        options = onnx_options(threads, spins)
        options.enable_profiling = True
        options.profile_file_prefix = str(folder / f"profile-{spins}")
        self._session = onnxruntime.InferenceSession(_model(layer), options)
        self._inputs = [aligned(x.transpose(0, 3, 1, 2)) for x in layer.activations]
        self._output = aligned(np.zeros(layer.output_shape, np.float32).transpose(0, 3, 1, 2))
        self._binding = self._session.io_binding()
        for k, x in enumerate(self._inputs):
            self._binding.bind_cpu_input(f"x{k}", x)
        name = self._session.get_outputs()[0].name
        self._binding.bind_output(name, "cpu", 0, np.float32, self._output.shape, self._output.ctypes.data)

    def __call__(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def output(self) -> Array:
        return self._output.transpose(0, 2, 3, 1)

    def kernel_ms(self) -> list[float]:
        """For each round, the least time that the layer's own nodes took."""
        calls, total = [], 0.0
        for event in json.loads(Path(self._session.end_profiling()).read_text()):
            if event["name"].endswith("_kernel_time") and not event["args"]["op_name"].startswith("Reorder"):
                total += event["dur"] / 1e3
            elif event["name"] == "model_run":
                calls.append(total)
                total = 0
        return [min(calls[k : k + CALLS_IN_TURN]) for k in range(0, len(calls), CALLS_IN_TURN)]
