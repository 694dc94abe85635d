"""Forms that exporters write and that are easy to refuse or to get slightly wrong, against the peers."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from onnx import parser

from tools.scripting.command import BIN, hone, run_compiled
from tools.scripting.onnx_writer import weights, write_onnx
from tools.scripting.peers import peer_tensors
from tools.scripting.tflite_writer import TfliteWriter


def outputs_of(model, inputs, *flags):
    hone("compile", model, "-o", "out", *flags)
    return dict(run_compiled(Path("out"), inputs)["outputs"])


def assert_same_as_peer(model, inputs, *flags, rtol=0):
    wanted = peer_tensors(Path(model), inputs, inner=[])
    for name, got in outputs_of(model, inputs, *flags).items():
        np.testing.assert_allclose(got, wanted[name], rtol, err_msg=name, strict=True)


@pytest.mark.parametrize("extent", [1, 3])
def test_an_if_on_a_shape_is_decided_when_compiling(extent, matches_peer):
    graph = f"""(float[2,{extent},5] x) => (y) {{
        dims = Shape(x) extent = Gather(dims, one) is_one = Equal(extent, one)
        z = If(is_one) <then_branch = a () => (p) {{ p = ReduceSum<keepdims=0>(x, one) }},
                        else_branch = b () => (q) {{ q = ReduceMax<keepdims=0>(x, one) }}>
        y = Relu(z) }}"""
    matches_peer(write_onnx("m.onnx", graph, one=[1]))


def test_local_functions_nest_and_take_attributes(matches_peer):
    opsets = 'opset_import: ["" : 21, "own" : 1]'
    text = f"""<ir_version: 10, {opsets}>
        graph (float[3,7] x) => (y) {{ a = own.Twice<slope = 0.3>(x) y = own.Twice<slope = 2.0>(a) }}
        <domain: "own", {opsets}> Once <leak> (v) => (w) {{
            a = LeakyRelu<alpha: float = @leak>(v) w = Neg(a) }}
        <domain: "own", {opsets}> Twice <slope> (v) => (w) {{
            a = own.Once<leak: float = @slope>(v) w = own.Once<leak = 0.5>(a) }}"""
    onnx.save(parser.parse_model(text), "m.onnx")
    matches_peer("m.onnx")


@pytest.mark.parametrize("flags", [[], ["--target", "opencl"]], ids=str)
def test_an_empty_cache_is_an_input_like_any_other(flags, matches_peer):
    graph = (
        "(float[1,2,N,4] past, float[1,2,3,4] x) => (y) { all = Concat<axis=2>(past, x) y = Softmax(all) }"
    )
    matches_peer(write_onnx("m.onnx", graph), "--shape", "past=1x2x0x4", *flags)
    hone("tune", "m.onnx", "--shape", "past=1x2x0x4", "--log", "t.db", "--trials", 1, *flags)
    assert hone("validate", "out", "m.onnx")["passed"]


def test_an_empty_tensor_keeps_its_other_extents():
    graph = """(float[0,1,3] none, float[2] x) => (y) {
        one = Constant<value = int64[1] {1}>() flat = Squeeze(none, one) wide = Concat<axis=1>(flat, flat)
        means = ReduceMean<axes=[1]>(wide) a = Shape(wide) b = Shape(means) dims = Concat<axis=0>(a, b)
        real = Cast<to=1>(dims) y = Concat<axis=0>(real, x) }"""
    hone("compile", write_onnx("m.onnx", graph), "-o", "out")
    ((_, y),) = run_compiled(Path("out"), [np.zeros((0, 1, 3), np.float32), np.ones(2, np.float32)])[
        "outputs"
    ]
    assert y.tolist() == [0, 6, 0, 1, 1, 1]


def test_sizes_worked_out_in_doubles(matches_peer):
    # In doubles 90 * 0.7 is just below 63, and in float32 it is 63.
    graph = """(float[1,2,30,90] x) => (y) {
        dims = Shape<start=2>(x) real = Cast<to=11>(dims) factor = Constant<value = double {0.7}>()
        scaled = Mul(real, factor) whole = Floor(scaled) sides = Cast<to=7>(whole)
        sizes = Concat<axis=0>(lead, sides) y = Resize<mode="linear">(x, "", "", sizes) }"""
    matches_peer(write_onnx("m.onnx", graph, lead=[1, 2]))


def test_align_corners_with_a_scale_that_gives_no_whole_size(matches_peer):
    mode = 'mode="linear", coordinate_transformation_mode="align_corners"'
    graph = f'(float[1,2,7,9] x) => (y) {{ y = Resize<{mode}>(x, "", scales) }}'
    matches_peer(write_onnx("m.onnx", graph, scales=[1, 1, 0.5, 1.7]))


@pytest.mark.parametrize("rounding", ["round_prefer_ceil", "round_prefer_floor"])
def test_ties_in_a_nearest_resize(rounding):
    calls = " ".join(f'y{n} = Resize<nearest_mode="{rounding}">(x, "", "", s{n})' for n in (3, 6, 9, 30, 35))
    sizes = {f"s{n}": [1, 1, n, n + 7] for n in (3, 6, 9, 30, 35)}
    write_onnx("m.onnx", f"(float[1,1,20,14] x) => (y3, y6, y9, y30, y35) {{ {calls} }}", **sizes)
    assert_same_as_peer("m.onnx", [np.arange(280, dtype=np.float32).reshape(1, 1, 20, 14)])


def test_a_linear_resize_of_bytes():
    write_onnx(
        "m.onnx", '(uint8[1,2,7,9] x) => (y) { y = Resize<mode="linear">(x, "", s) }', s=[1.0, 1, 2, 2]
    )
    assert_same_as_peer("m.onnx", [np.random.default_rng(0).integers(0, 256, (1, 2, 7, 9), np.uint8)])


def test_sixteen_unsigned_bits_around_a_convolution(matches_peer):
    graph = """(float[1,3,9,9] x) => (y) {
        q = QuantizeLinear(x, step, zero) d = DequantizeLinear(q, step, zero) c = Conv(d, w)
        r = QuantizeLinear(c, step, zero) y = DequantizeLinear(r, step, zero) }"""
    constants = {"step": np.float32(1e-4), "zero": np.uint16(40000), "w": weights(4, 3, 3, 3)}
    matches_peer(write_onnx("m.onnx", graph, **constants))


@pytest.mark.parametrize("flags", [[], ["--target", "opencl"]], ids=str)
def test_the_remainder_of_floats_is_exact(flags):
    write_onnx("m.onnx", "(float[999] a, float[999] b) => (y) { y = Mod<fmod=1>(a, b) }")
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(2, 999)) * 10.0 ** rng.integers(-12, 24, (2, 999))).astype(np.float32)
    a[:3], b[:3] = [np.inf, 3, 1], [2, np.inf, 0]
    assert_same_as_peer("m.onnx", [a, b], *flags)


def test_hyperbolic_functions_reach_the_largest_floats():
    write_onnx("m.onnx", "(float[6] x) => (s, c) { s = Sinh(x) c = Cosh(x) }")
    x = np.array([89, -89, 89.4, 90, 21, 1e-3], np.float32)
    got = outputs_of("m.onnx", [x])
    with np.errstate(over="ignore"):
        for name, function in [("s", np.sinh), ("c", np.cosh)]:
            np.testing.assert_allclose(got[name], function(x.astype(float)).astype(np.float32), 1e-5)


@pytest.mark.parametrize("flags", [[], ["--naive"], ["--target", "opencl"]], ids=str)
def test_a_maximum_keeps_a_nan_wherever_it_stands(flags):
    graph = """(float[1,20,4,4] a, float[1,20,4,4] b) => (most, least, pooled, reduced) {
        most = Max(a, b) least = Min(b, a)
        pooled = MaxPool<kernel_shape=[4,4]>(a) reduced = ReduceMin(a, axes) }"""
    a, b = weights(1, 20, 4, 4), weights(1, 20, 4, 4, seed=1)
    a.reshape(20, 16)[range(16), range(16)] = np.nan
    got = outputs_of(write_onnx("m.onnx", graph, axes=[2, 3]), [a, b], *flags)
    np.testing.assert_array_equal(got["most"], np.maximum(a, b))
    np.testing.assert_array_equal(got["least"], np.minimum(a, b))
    np.testing.assert_array_equal(got["pooled"], a.max((2, 3), keepdims=True))
    np.testing.assert_array_equal(got["reduced"], a.min((2, 3), keepdims=True))


def test_slices_by_an_offset_and_from_an_input():
    m = TfliteWriter()
    x, begin = m.input([6, 9]), m.input([2], "int32")

    def numbers(*values):
        return m.constant(np.array(values, np.int32))

    bounds = [x, numbers(1, 2), numbers(3, 4), numbers(1, 1)]
    by_offset = m.operator("STRIDED_SLICE", bounds, [3, 4], "StridedSliceOptions", offset=True)
    from_input = m.operator("SLICE", [x, begin, numbers(2, 3)], [2, 3], "SliceOptions")
    Path("m.tflite").write_bytes(m.finish([by_offset, from_input]))
    values = weights(6, 9)
    got = list(outputs_of("m.tflite", [values, np.array([3, 5], np.int32)]).values())
    np.testing.assert_array_equal(got[0], values[1:4, 2:6])
    np.testing.assert_array_equal(got[1], values[3:5, 5:8])


@pytest.fixture
def two_signatures():
    """`decode` negates; its tensors are called `code` and `picture`."""
    m, other = TfliteWriter(), TfliteWriter()
    other.model = m.model
    for writer, kind in [(m, "RELU"), (other, "NEG")]:
        writer.graph.outputs = [writer.operator(kind, [writer.input([5])], [5])]
    m.model.subgraphs.append(other.graph)
    m.model.signatureDefs = [
        schema.SignatureDefT([schema.TensorMapT(given, 0)], [schema.TensorMapT(made, 1)], key, number)
        for number, (key, given, made) in enumerate(
            [("encode", "picture", "code"), ("decode", "code", "picture")]
        )
    ]
    Path("m.tflite").write_bytes(m.finish(m.graph.outputs))
    np.save("x.npy", x := np.arange(-2, 3, dtype=np.float32))
    return x


def test_a_second_signature_is_announced_and_can_be_chosen(two_signatures, refused):
    told = subprocess.run([BIN / "hone", "tasks", "m.tflite"], capture_output=True, text=True).stderr
    assert "decode" in told
    assert "--signature" in told
    assert "decode" in refused("tasks", "m.tflite", "--signature", "other")

    hone("compile", "m.tflite", "-o", "out")
    assert hone("run", "out", "picture=x.npy", "-o", "results")["outputs"][0]["name"] == "t1"

    hone("compile", "m.tflite", "--signature", "decode", "-o", "out")
    (output,) = hone("run", "out", "code=x.npy", "-o", "results")["outputs"]
    assert (output["name"], output["alias"]) == ("picture", "t1")
    np.testing.assert_array_equal(np.load(output["file"]), -two_signatures)
    assert hone("validate", "out", "m.tflite", "--inputs", "t0=x.npy", "--expected", "picture=results/0.npy")[
        "passed"
    ]
