"""Each operator of TFLite on quantized tensors gives the reference kernel's own integers.

Scales, zero points and sizes are drawn from a seed, and the sizes are odd. HONE_SEEDS=N tries more.
"""

import os
from pathlib import Path

import numpy as np
import pytest

from tools.scripting.command import hone, run_compiled
from tools.scripting.peers import reference_tensors
from tools.scripting.tflite_writer import TfliteWriter


class Operators(TfliteWriter):
    """Independent operators on the activations `x` and `y`, whose scales differ."""

    def __init__(self, dtype, seed):
        super().__init__()
        self.dtype, self.rng, self.kinds, self.values = dtype, np.random.default_rng(seed), {}, []
        self.shape = [1, *(int(self.rng.choice(sizes)) for sizes in ([5, 7, 13], [9, 11, 23], [3, 7, 17]))]
        self.reach = float(self.rng.uniform(2, 9))
        self.x, self.y = self.activation(self.shape), self.activation(self.shape, 0.7)

    def scaled(self, tensor, reach, zero_point=None):
        """So that it spans about -reach to reach. `zero_point` is as for int8."""
        if self.dtype == "int16":
            return self.quantize(tensor, [reach / 32768], [0])
        zero_point = int(self.rng.integers(-40, 40)) if zero_point is None else zero_point
        return self.quantize(tensor, [reach / 128], [zero_point + 128 * (self.dtype == "uint8")])

    def draw(self, shape, lo=None):
        limits = np.iinfo(self.dtype)
        return self.rng.integers(limits.min if lo is None else lo, limits.max + 1, shape).astype(self.dtype)

    def activation(self, shape, share=1.0, positive=False):
        tensor = self.scaled(self.input(shape, self.dtype), self.reach * share)
        self.values.append(
            self.draw(shape, self.graph.tensors[tensor].quantization.zeroPoint[0] + 1 if positive else None)
        )
        return tensor

    def numbers(self, *values):
        return self.constant(np.array(values, np.int32))

    def add(self, kind, inputs, options="", shape=None, to=1.0, dtype=None, **fields):
        """`to` is a share of x's reach, or a reach and a zero point; or None for x's own scaling."""
        y = self.operator(kind, inputs, shape or self.shape, options, dtype or self.dtype, **fields)
        if to is None:
            self.graph.tensors[y].quantization = self.graph.tensors[self.x].quantization
        elif dtype is None:
            self.scaled(y, *(to if isinstance(to, tuple) else [to * self.reach * self.rng.uniform(0.6, 1.4)]))
        self.kinds[f"t{y}"] = kind
        return y


def unit(m):
    """The scaling that TFLite prescribes for a result from 0 to 1."""
    return (1, 0) if m.dtype == "int16" else (0.5, -128)


def resizes(m):
    """At these sizes the reference's step of 10 bits does not carry it past the end of a row."""
    for height, width in [(3, 97), (29, 5), (2 * m.shape[1], 2 * m.shape[2]), (1, 201)]:
        for fields in [{}, {"alignCorners": True}, {"halfPixelCenters": True}]:
            for kind, options in [("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor")]:
                inputs, shape = [m.x, m.numbers(height, width)], [1, height, width, m.shape[3]]
                m.add(f"RESIZE_{kind}", inputs, f"Resize{options}Options", shape, None, **fields)


def reductions(kind, *tos):
    def add(m):
        for axes in [(1, 2), (3,), (1,), (0, 1, 2, 3)]:
            for keeps in (True, False):
                kept = [1 if k in axes else n for k, n in enumerate(m.shape) if keeps or k not in axes]
                for to in tos:
                    m.add(kind, [m.x, m.numbers(*axes)], "ReducerOptions", kept or [1], to, keepDims=keeps)

    return add


def product(m):
    x = m.activation([31, 3], 0.3)
    m.add("REDUCE_PROD", [x, m.numbers(1)], "ReducerOptions", [31], (m.reach**3 / 40, 3))


def pools(m):
    for kind in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        shape = [1, (m.shape[1] + 1) // 2, m.shape[2], m.shape[3]]
        m.add(kind, [m.x], "Pool2DOptions", shape, None, strideW=1, strideH=2, filterWidth=4, filterHeight=3)


def dense(m):
    depth = m.shape[3]
    for scales in ([0.004], [1 / 256], np.linspace(0.002, 0.006, 201).tolist())[
        : 2 if m.dtype == "uint8" else 3
    ]:
        values = m.rng.integers(-127, 128, (201, depth))
        is_unsigned = m.dtype == "uint8"
        w = m.constant((values + 128).astype("uint8") if is_unsigned else values.astype("int8"))
        m.quantize(w, scales, [121 * is_unsigned] * len(scales))
        bias = m.constant(m.rng.integers(-9999, 9999, 201).astype("int64" if m.dtype == "int16" else "int32"))
        m.quantize(
            bias, [m.graph.tensors[m.x].quantization.scale[0] * each for each in scales], [0] * len(scales)
        )
        for to in (1.0, None):
            m.add(
                "FULLY_CONNECTED", [m.x, w, bias], "FullyConnectedOptions", [m.shape[1] * m.shape[2], 201], to
            )


def matrix_products(m):
    m.add("BATCH_MATMUL", [m.x, m.y], "BatchMatMulOptions", [*m.shape[:3], m.shape[2]], 9.0, adjY=True)


def comparisons(m):
    for kind in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        m.add(kind, [m.x, m.y], dtype="bool")


def conversions(m):
    m.add("DEQUANTIZE", [m.x], dtype="float32")
    m.add("QUANTIZE", [m.x])
    m.values.append(m.rng.integers(-1100, 1100, m.shape).astype(np.float32) * np.float32(m.reach / 1024))
    m.add("QUANTIZE", [m.input(m.shape)], to=(m.reach, 3))
    for dtype, scale in [("int8", 100), ("int16", 20000)][: 1 if m.dtype == "uint8" else 2]:
        m.quantize(m.add("QUANTIZE", [m.x], dtype=dtype), [m.reach / scale], [0])


def powers_of_two(m):
    a, b = (m.activation(m.shape) for _ in range(2))
    m.scaled(a, 8)
    m.scaled(b, 2)
    for kind in ("ADD", "SUB"):
        m.add(kind, [a, b], kind.title() + "Options", to=(8, 0), potScaleInt16=True)
    for kind, to in [("TANH", (1, 0)), ("LOGISTIC", unit(m))]:
        m.add(kind, [a], to=to)


def unary(kind, to=1.0, positive=False, options="", **fields):
    def add(m):
        x = m.activation(m.shape, positive=True) if positive else m.x
        m.add(kind, [x], options, to=to(m) if callable(to) else to, **fields)

    return add


def binary(kind, to=1.0, options="", **fields):
    def add(m):
        for y in (m.y, m.activation(m.shape[3:], 0.3)):
            m.add(kind, [m.x, y], options, to=to, **fields)

    return add


def quotients(m):
    """With a dividend near zero the reference shifts by 32 bits or more, which C++ leaves undefined."""
    zero = m.graph.tensors[m.x].quantization.zeroPoint[0]
    m.values[0][abs(m.values[0].astype(int) - zero) < 32] = zero + 50
    m.add("DIV", [m.x, m.activation(m.shape[3:], 0.3, positive=True)], "DivOptions", to=2.0)


def prelu(m):
    slopes = m.constant(m.rng.integers(0, 128, m.shape[3:]).astype("uint8" if m.dtype == "uint8" else "int8"))
    m.add("PRELU", [m.x, m.quantize(slopes, [0.011], [0 if m.dtype == "int16" else 40])])


def concatenation(m):
    m.add("CONCATENATION", [m.x, m.y], "ConcatenationOptions", [*m.shape[:3], 2 * m.shape[3]], axis=3)


ALL, SIGNED, BYTES = ("int8", "uint8", "int16"), ("int8", "int16"), ("int8", "uint8")
CASES = {
    "resizes": (ALL, resizes),
    "mean": (ALL, reductions("MEAN", None, 0.3)),
    "sum": (ALL, reductions("SUM", None, 9.0)),
    "extremes": (ALL, reductions("REDUCE_MAX", None)),
    "product": (SIGNED, product),
    "pools": (ALL, pools),
    "dense": (ALL, dense),
    "matrix_products": (SIGNED, matrix_products),
    "comparisons": (ALL, comparisons),
    "conversions": (ALL, conversions),
    "powers_of_two": (("int16",), powers_of_two),
    "concatenation": (("uint8",), concatenation),
    "add": (ALL, binary("ADD", options="AddOptions", potScaleInt16=False)),
    "sub": (ALL, binary("SUB", options="SubOptions", potScaleInt16=False)),
    "mul": (ALL, binary("MUL", 4.0, "MulOptions")),
    "div": (ALL, quotients),
    "squared_difference": (("int8",), binary("SQUARED_DIFFERENCE", 9.0)),
    "prelu": (ALL, prelu),
    "maximum": (ALL, binary("MAXIMUM")),
    "leaky_relu": (ALL, unary("LEAKY_RELU", options="LeakyReluOptions", alpha=0.2)),
    "relu": (ALL, unary("RELU")),
    "relu6": (ALL, unary("RELU6")),
    "relu_n1_to_1": (BYTES, unary("RELU_N1_TO_1", 0.2)),
    "relu_0_to_1": (BYTES, unary("RELU_0_TO_1", 0.2)),
    "hard_swish": (BYTES, unary("HARD_SWISH")),
    "tanh": (ALL, unary("TANH", (1, 0))),
    "logistic": (ALL, unary("LOGISTIC", unit)),
    "elu": (("int8",), unary("ELU")),
    "gelu": (ALL, unary("GELU", options="GeluOptions")),
    "gelu_by_tanh": (ALL, unary("GELU", options="GeluOptions", approximate=True)),
    "softmax": (ALL, unary("SOFTMAX", unit, options="SoftmaxOptions", beta=0.8)),
    "log_softmax": (BYTES, unary("LOG_SOFTMAX", (8, 127))),
    "l2_normalization": (BYTES, unary("L2_NORMALIZATION", (1, 0), options="L2NormOptions")),
    "abs": (SIGNED, unary("ABS")),
    "exp": (SIGNED, unary("EXP", 9.0)),
    "log": (SIGNED, unary("LOG", positive=True)),
    "sqrt": (SIGNED, unary("SQRT", positive=True)),
    "rsqrt": (SIGNED, unary("RSQRT", positive=True)),
    "neg": (SIGNED, unary("NEG")),
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("HONE_SEEDS", 1))))
@pytest.mark.parametrize(("case", "dtype"), [(name, each) for name in CASES for each in CASES[name][0]])
def test_an_operator_is_exact(case, dtype, seed):
    m = Operators(dtype, [seed, *case.encode()])
    CASES[case][1](m)
    Path("m.tflite").write_bytes(m.finish([int(name[1:]) for name in m.kinds]))
    wanted = reference_tensors(Path("m.tflite"), m.values)
    hone("compile", "m.tflite", "-o", "out")
    got = dict(run_compiled(Path("out"), m.values)["outputs"])
    assert any(len(np.unique(each)) > 1 for each in wanted.values())
    errors = {name: np.abs(got[name].astype(float) - wanted[name]).max() for name in m.kinds}
    assert [(m.kinds[name], name, float(error)) for name, error in errors.items() if error > 0] == []
