"""TFLite's operators against LiteRT."""

import struct
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tools.scripting.arrays import TOLERANCE, random_inputs, relative_error
from tools.scripting.command import hone, run_compiled
from tools.scripting.onnx_writer import weights
from tools.scripting.tflite_writer import TfliteWriter

SAME, VALID = 0, 1
SHAPE = [2, 6, 8, 4]


class SideBySide:
    """One model in which each operator has an output, whose shape the runtimes work out."""

    def __init__(self):
        self.writer = TfliteWriter()
        self.x, self.y = self.writer.input(SHAPE), self.writer.input(SHAPE[2:])
        self.outputs = []

    def ints(self, values):
        return self.writer.constant(np.array(values, np.int32))

    def reals(self, *shape):
        return self.writer.constant(weights(*shape))

    def add(self, kind, inputs, options="", dtype="float32", count=1, **fields):
        first = self.writer.operator(kind, inputs, [], options, dtype, count, **fields)
        self.outputs += range(first, first + count)
        return first

    def save(self):
        Path("model.tflite").write_bytes(self.writer.finish(self.outputs))
        return "model.tflite"


@pytest.fixture
def m():
    return SideBySide()


def test_convolutions_and_pools(m, matches_peer):
    for padding, activation in [(SAME, 3), (VALID, 2)]:
        common = {"padding": padding, "strideW": 2, "strideH": 1, "fusedActivationFunction": activation}
        m.add("CONV_2D", [m.x, m.reals(5, 2, 3, 4), m.reals(5)], "Conv2DOptions", dilationHFactor=2, **common)
        m.add("CONV_2D", [m.x, m.reals(6, 3, 3, 2), m.reals(6)], "Conv2DOptions", **common)
        m.add(
            "DEPTHWISE_CONV_2D",
            [m.x, m.reals(1, 3, 2, 8), m.reals(8)],
            "DepthwiseConv2DOptions",
            depthMultiplier=2,
            dilationWFactor=2,
            **common,
        )
        size = m.ints([2, 6, 16, 3] if padding == SAME else [2, 8, 17, 3])
        m.add(
            "TRANSPOSE_CONV", [size, m.reals(3, 3, 3, 4), m.x, m.reals(3)], "TransposeConvOptions", **common
        )
        for kind in ("MAX", "AVERAGE", "L2"):
            m.add(f"{kind}_POOL_2D", [m.x], "Pool2DOptions", filterWidth=3, filterHeight=2, **common)
        volume = m.add("EXPAND_DIMS", [m.x, m.ints(0)])
        m.add("CONV_3D", [volume, m.reals(2, 3, 2, 4, 3), m.reals(3)], "Conv3DOptions", strideD=1, **common)
    matches_peer(m.save())


def test_resizing(m, matches_peer):
    for size, (corners, half) in product([[13, 16], [4, 3]], [(False, False), (True, False), (False, True)]):
        for kind, options in [("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor")]:
            m.add(
                f"RESIZE_{kind}",
                [m.x, m.ints(size)],
                f"Resize{options}Options",
                alignCorners=corners,
                halfPixelCenters=half,
            )
    matches_peer(m.save())


def test_products_reductions_and_normalisations(m, matches_peer):
    m.add(
        "FULLY_CONNECTED",
        [m.x, m.reals(5, 32), m.reals(5)],
        "FullyConnectedOptions",
        fusedActivationFunction=1,
    )
    m.add("FULLY_CONNECTED", [m.x, m.reals(5, 4), -1], "FullyConnectedOptions", keepNumDims=True)
    m.add("BATCH_MATMUL", [m.x, m.y], "BatchMatMulOptions", adjY=True)
    m.add("BATCH_MATMUL", [m.x, m.y], "BatchMatMulOptions", adjX=True)
    for kind, keeps in zip(
        ["MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"], [1, 0, 1, 0, 1], strict=True
    ):
        m.add(kind, [m.x, m.ints([1, -1, 1])], "ReducerOptions", keepDims=keeps)
    m.add("ARG_MAX", [m.x, m.ints(2)], "ArgMaxOptions", "int32", outputType=schema.TensorType.INT32)
    m.add("ARG_MIN", [m.x, m.ints(-1)], "ArgMinOptions", "int64", outputType=schema.TensorType.INT64)
    m.add("CUMSUM", [m.x, m.ints(1)], "CumsumOptions", exclusive=True, reverse=True)
    m.add("SOFTMAX", [m.x], "SoftmaxOptions", beta=0.5)
    m.add("LOG_SOFTMAX", [m.x])
    m.add("L2_NORMALIZATION", [m.x], "L2NormOptions")
    m.add(
        "LOCAL_RESPONSE_NORMALIZATION",
        [m.x],
        "LocalResponseNormalizationOptions",
        radius=1,
        bias=2,
        alpha=0.5,
        beta=0.75,
    )
    matches_peer(m.save())


def test_functions_and_activations(m, matches_peer):
    activations = ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "TANH", "LOGISTIC", "HARD_SWISH", "ELU"]
    for kind in [*activations, "NEG", "FLOOR", "CEIL", "ROUND", "EXP", "SIN", "COS", "SQUARE", "SIGN"]:
        m.add(kind, [m.x])
    size = m.add("ABS", [m.x])
    for kind in ("SQRT", "RSQRT", "LOG"):
        m.add(kind, [size])
    m.add("POW", [size, m.y])
    m.add("LEAKY_RELU", [m.x], "LeakyReluOptions", alpha=0.3)
    m.add("GELU", [m.x], "GeluOptions", approximate=True)
    matches_peer(m.save(), lo=-7, hi=7)


def test_arithmetic_and_logic(m, matches_peer):
    for kind in ("ADD", "SUB", "MUL", "DIV"):
        m.add(kind, [m.x, m.y], f"{kind.capitalize()}Options", fusedActivationFunction=3)
    for kind in ("PRELU", "MINIMUM", "MAXIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV"):
        m.add(kind, [m.x, m.y])
    m.add("ADD_N", [m.x, m.x, m.x])
    whole = m.add("CAST", [m.x], dtype="int32")
    for kind in ("FLOOR_DIV", "FLOOR_MOD"):
        m.add(kind, [whole, m.ints([3, -3, 2, -2])], dtype="int32")
    tests = [
        m.add(kind, [whole, m.ints(1)], dtype="bool")
        for kind in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
    ]
    m.add(
        "LOGICAL_NOT",
        [m.add("LOGICAL_OR", [m.add("LOGICAL_AND", tests[1:3], dtype="bool"), tests[0]], dtype="bool")],
        dtype="bool",
    )
    m.add("REDUCE_ANY", [tests[0], m.ints([3])], "ReducerOptions", "bool")
    m.add("SELECT_V2", [tests[2], m.x, m.y])
    m.add("SELECT", [m.writer.constant(np.array([True, False])), m.x, m.add("ZEROS_LIKE", [m.x])])
    m.add(
        "ONE_HOT", [whole, m.ints(3), m.reals(1), m.writer.constant(np.float32(2))], "OneHotOptions", axis=1
    )
    matches_peer(m.save(), lo=-7, hi=7)


def test_movement(m, matches_peer):
    amounts = m.ints([[0, 0], [2, 1], [0, 3], [1, 0]])
    m.add("PADV2", [m.x, amounts, m.reals(1)])
    for mode in (0, 1):
        m.add("MIRROR_PAD", [m.x, amounts], "MirrorPadOptions", mode=mode)
    m.add("TRANSPOSE", [m.x, m.ints([2, 0, -1, 1])])
    m.add(
        "SQUEEZE",
        [m.add("RESHAPE", [m.x], "ReshapeOptions", newShape=[1, -1, 1, 8])],
        "SqueezeOptions",
        squeezeDims=[2],
    )
    first = m.add("SPLIT", [m.ints(2), m.x], "SplitOptions", count=2, numSplits=2)
    m.add("CONCATENATION", [first + 1, m.x, first], "ConcatenationOptions", axis=-2)
    m.add("SPLIT_V", [m.x, m.ints([1, -1, 2]), m.ints(1)], "SplitVOptions", count=3, numSplits=3)
    first = m.add("UNPACK", [m.x], "UnpackOptions", count=2, num=2, axis=0)
    m.add("PACK", [first + 1, first], "PackOptions", valuesCount=2, axis=-1)
    m.add("SLICE", [m.x, m.ints([1, 2, 0, 1]), m.ints([1, -1, 5, 2])])
    ends = [m.ints([1, -1, 0, 3]), m.ints([2, 1, 0, 0]), m.ints([1, -2, 1, -1])]
    m.add("STRIDED_SLICE", [m.x, *ends], "StridedSliceOptions", shrinkAxisMask=1, beginMask=4, endMask=12)
    m.add("STRIDED_SLICE", [m.x, *ends], "StridedSliceOptions", ellipsisMask=2, newAxisMask=4)
    m.add("REVERSE_V2", [m.x, m.ints([2])])
    m.add("TILE", [m.y, m.ints([2, 3])])
    m.add(
        "BROADCAST_TO", [m.y, m.add("SHAPE", [m.x], "ShapeOptions", "int32", outType=schema.TensorType.INT32)]
    )
    m.writer.model.operatorCodes[-1].version = 2
    m.add("GATHER", [m.x, m.ints([[3, 0, 1], [7, 7, 2]])], "GatherOptions", axis=2, batchDims=1)
    m.add("GATHER_ND", [m.x, m.ints([[1, 5], [0, 2]])])
    m.add("DEPTH_TO_SPACE", [m.x], "DepthToSpaceOptions", blockSize=2)
    m.add("SPACE_TO_DEPTH", [m.x], "SpaceToDepthOptions", blockSize=2)
    batched = m.add("SPACE_TO_BATCH_ND", [m.x, m.ints([2, 3]), m.ints([[2, 0], [0, 1]])])
    m.add("BATCH_TO_SPACE_ND", [batched, m.ints([3, 2]), m.ints([[1, 2], [0, 1]])])
    matches_peer(m.save())


def test_float16_weights_and_mediapipes_transposed_convolution():
    writer = TfliteWriter()
    w, bias = weights(3, 2, 2, 4).astype(np.float16), weights(3)
    operands = [
        writer.input(SHAPE),
        writer.operator("DEQUANTIZE", [writer.constant(w)], w.shape),
        writer.constant(bias),
    ]
    # As in deployed files, the bias claims a quantized dimension that it does not have.
    writer.graph.tensors[operands[2]].quantization = schema.QuantizationParametersT(
        scale=[1], quantizedDimension=3
    )
    y = writer.operator("CUSTOM", operands, [])
    writer.model.operatorCodes[-1].customCode = "Convolution2DTransposeBias"
    writer.graph.operators[-1].customOptions = list(struct.pack("<3i", 1, 2, 2))
    Path("model.tflite").write_bytes(writer.finish([y]))

    hone("compile", "model.tflite", "-o", "out")
    (x,) = random_inputs([{"shape": SHAPE, "dtype": "float32"}])
    wanted = np.einsum("nyxc,fijc->nyixjf", x, w.astype(np.float32)).reshape(2, 12, 16, 3) + bias
    assert relative_error(run_compiled(Path("out"), [x])["outputs"][0][1], wanted) < TOLERANCE


def test_bad_files_are_named(m, refused):
    m.add("MATRIX_DIAG", [m.x])
    m.add("BUCKETIZE", [m.x])
    message = refused("tasks", m.save())
    assert "MATRIX_DIAG: 't2'" in message
    assert "BUCKETIZE: 't3'" in message
    whole = Path("model.tflite").read_bytes()
    for length in (0, 7, len(whole) // 2):
        Path("cut.tflite").write_bytes(whole[:length])
        assert "truncated" in refused("tasks", "cut.tflite")

    looped = SideBySide()
    looped.add("ADD", [looped.x, 2])
    assert "cycle" in refused("tasks", looped.save())


def test_an_open_dimension_needs_a_shape(m, refused):
    m.add("RELU", [m.x])
    m.writer.graph.tensors[m.x].shapeSignature = [2, -1, -1, 4]
    assert "--shape t0=2x?x?x4" in refused("tasks", m.save())
    assert hone("tasks", "model.tflite", "--shape", "t0=2x3x5x4")["tasks"][0]["outputs"][0]["shape"] == [
        2,
        3,
        5,
        4,
    ]
