"""A convolution layer in LiteRT, whose XNNPACK delegate is on by default."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tools.bench.peer_layer import PeerLayer
from tools.scripting.arrays import Array
from tools.scripting.tflite_writer import TfliteWriter

VALID = 1
RELU = 1


def _model(layer: PeerLayer) -> bytes:
    writer = TfliteWriter()
    x, *residual = [writer.input(each.shape) for each in layer.activations]
    shape = layer.output_shape
    if layer.padding:  # XNNPACK fuses this into the convolution.
        sides = np.array([[0, 0], [layer.padding] * 2, [layer.padding] * 2, [0, 0]], np.int32)
        x = writer.operator(
            "PAD", [x, writer.constant(sides)], list(layer.activations[0].shape + sides.sum(axis=1))
        )
    relu = RELU if layer.function == "relu" else 0
    kind, table = (
        ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions")
        if layer.is_depthwise
        else ("CONV_2D", "Conv2DOptions")
    )
    operands = [x, writer.constant(layer.weights.transpose(3, 0, 1, 2)), writer.constant(layer.bias)]
    fields = {
        "padding": VALID,
        "strideW": layer.stride,
        "strideH": layer.stride,
        "fusedActivationFunction": 0 if residual else relu,
    }
    if layer.is_depthwise:
        fields["depthMultiplier"] = 1
    y = writer.operator(kind, operands, shape, table, "float32", **fields)
    if layer.residual_factor != 1:
        factor = writer.constant(np.array([layer.residual_factor], np.float32))
        residual = [writer.operator("MUL", [*residual, factor], shape, "MulOptions")]
    if residual:
        y = writer.operator("ADD", [y, *residual], shape, "AddOptions", fusedActivationFunction=relu)
    if layer.slopes is not None:
        y = writer.operator("PRELU", [y, writer.constant(layer.slopes.reshape(1, 1, -1))], shape)
    if layer.function == "tanh":
        y = writer.operator("TANH", [y], shape)
    return writer.finish([y])


class LiteRtLayer:
    def __init__(self, layer: PeerLayer, threads: int) -> None:
        self._interpreter = Interpreter(model_content=_model(layer), num_threads=threads)
        self._interpreter.allocate_tensors()
        for described, x in zip(self._interpreter.get_input_details(), layer.activations, strict=True):
            self._interpreter.set_tensor(described["index"], x)

    def __call__(self) -> None:
        self._interpreter.invoke()

    def output(self) -> Array:
        return np.asarray(self._interpreter.get_tensor(self._interpreter.get_output_details()[0]["index"]))
