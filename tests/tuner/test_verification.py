"""Every valid model can be tuned, and `validate` judges by what float32 can reach."""

import json
import subprocess

import numpy as np
import pytest

from tools.scripting.command import BIN, hone
from tools.scripting.onnx_writer import weights, write_onnx

LEAST = np.finfo(np.float32).min
NUMBERS = {
    "zero": 0,
    "one": 1,
    "lo": 16,
    "mid": 127,
    "hi": 235,
    "top": 255,
    "far": -1e4,
    "least": LEAST,
    "never": -np.inf,
}
SCALARS = {name: np.float32(value) for name, value in NUMBERS.items()}
MASKINGS = {
    "int64 by the least float": (
        "int64",
        "f = Cast<to=1>(m) n = Sub(one, f) a = Mul(n, least) t = Add(s, a)",
    ),
    "float by 10000": ("float", "n = Sub(one, m) a = Mul(n, far) t = Add(s, a)"),
    "float by the least float": ("float", "n = Sub(one, m) a = Mul(n, least) t = Add(s, a)"),
    "where": ("bool", "t = Where(m, s, never)"),
    "where equal": ("float", "e = Equal(m, zero) t = Where(e, least, s)"),
    "causal too": ("int32", "b = Cast<to=9>(m) c = And(b, causal) t = Where(c, s, never)"),
    "logarithm": ("float", "a = Log(m) t = Add(s, a)"),
}


def tunes(model, *flags):
    """Gives the report, once the log serves for --require-tuned."""
    report = hone("tune", model, "--log", "t.db", "--trials", 4, *flags)
    hone("compile", model, "--log", "t.db", "--require-tuned", "-o", "out")
    assert hone("validate", "out", model)["passed"]
    assert report["failed_trials"] == 0
    return report | {"warnings": [each for each in report["warnings"] if "noisy" not in each]}


@pytest.mark.parametrize(
    "last", ["p = Softmax(t) y = MatMul(p, v)", "y = Identity(t)"], ids=["attention", "scores"]
)
@pytest.mark.parametrize("masking", MASKINGS)
def test_masked_attention_is_searched(masking, last):
    kind, steps = MASKINGS[masking]
    inputs = f"float[2,12,8] q, float[2,8,12] k, float[2,12,8] v, {kind}[2,1,12] m"
    graph = f"({inputs}) => (y) {{ s = MatMul(q, k) {steps} {last} }}"
    report = tunes(write_onnx("m.onnx", graph, causal=np.tri(12, dtype=bool), **SCALARS))
    assert report["warnings"] == []
    assert report["trials"] > 0


@pytest.mark.parametrize(
    ("body", "is_constant"),
    [
        ("y = Clip(x, lo, hi)", False),
        ("g = Greater(x, mid) y = Cast<to=1>(g)", False),
        ("d = Div(x, top) y = Round(d)", False),
        ("d = Sub(x, hi) y = Sqrt(d)", False),
        ("y = Mul(x, zero)", True),
        ("y = Softmax<axis=1>(x)", True),
    ],
)
def test_results_that_noise_around_zero_does_not_move(body, is_constant):
    report = tunes(write_onnx("m.onnx", f"(float[40,1,50] x) => (y) {{ {body} }}", **SCALARS))
    assert report["warnings"] == []
    assert (report["trials"] == 0) == is_constant


def test_real_samples_reach_a_task_that_no_seeded_input_suits():
    # Only a row that is a multiple of the first has a cosine above 0.999.
    graph = """(float[64,16] x) => (y) { [turn] t = MatMul(x, w) [unit] u = LpNormalization(t)
        v = Slice(u, start, end) p = Mul(u, v) c = ReduceSum(p, end) d = Sub(c, bar) y = Sqrt(d) }"""
    write_onnx("m.onnx", graph, w=weights(16, 16), start=[0], end=[1], bar=np.float32(0.999))
    (warning,) = tunes("m.onnx")["warnings"]
    assert "from node 'unit'" in warning
    assert "--inputs" in warning
    np.save("x.npy", 1 + weights(64, 16) / 100)
    assert tunes("m.onnx", "--inputs", "x.npy")["warnings"] == []


NORMALIZED = """(float[1,2,96,96] x) => (y) {
    [blur] c = Conv(x, w) [norm] n = InstanceNormalization<epsilon=EPSILON>(c, scale, shift)
    [clamp] y = Relu(n) }"""


def normalized(file, epsilon):
    constants = {"w": weights(4, 2, 3, 3), "scale": [1.0] * 4, "shift": [0.0] * 4}
    return write_onnx(file, NORMALIZED.replace("EPSILON", epsilon), **constants)


def test_a_flat_picture_is_ill_conditioned_and_no_failure():
    hone("compile", normalized("m.onnx", "1e-9"), "-o", "out")
    report = hone("validate", "out", "m.onnx")
    assert [(each["inputs"], each["passed"]) for each in report["stress"]] == [
        ("bright", True),
        ("flat", True),
    ]
    assert not report["outputs"][0]["ill_conditioned"]
    assert report["stress"][1]["ill_conditioned"]


def test_a_fault_that_only_bright_inputs_show_is_found_and_its_layer_named():
    graph = "(float[9,50] x) => (y) { [limit] c = Min(x, bound) [squash] y = Abs(c) }"
    hone("compile", write_onnx("wrong.onnx", graph, bound=np.float32(252)), "-o", "out")
    write_onnx("m.onnx", graph, bound=np.float32(300))
    done = subprocess.run(
        [BIN / "hone", "validate", "out", "m.onnx", "--json"], capture_output=True, text=True
    )
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert report["outputs"][0]["passed"]
    assert "on bright inputs" in report["error"]
    assert "'squash' (Abs)" in report["error"]
    assert report["first_departure"]["fused_with"] == [{"name": "limit", "op": "Min"}]


def test_ill_conditioning_excuses_no_real_fault(refused):
    hone("compile", normalized("wrong.onnx", "1e-2"), "-o", "out")
    np.save("x.npy", np.random.default_rng(0).uniform(250, 255, (1, 2, 96, 96)))
    assert "'norm' (InstanceNormalization)" in refused(
        "validate", "out", normalized("m.onnx", "1e-5"), "--inputs", "x.npy", status=1
    )


def test_a_step_that_dynamic_quantization_rounds_the_other_way_is_no_failure():
    layer = """n{0} = LayerNormalization(x{0}, scale) q{0}, s{0}, z{0} = DynamicQuantizeLinear(n{0})
        p{0} = MatMulInteger(q{0}, w, z{0}) f{0} = Cast<to=1>(p{0}) x{1} = Mul(f{0}, s{0})"""
    body = " ".join(layer.format(k, k + 1) for k in range(4))
    w = np.random.default_rng(0).integers(-127, 128, (32, 32), np.int8)
    write_onnx("m.onnx", f"(float[9000,32] x0) => (x4) {{ {body} }}", w=w, scale=np.ones(32, np.float32))
    hone("compile", "m.onnx", "-o", "out")
    report = hone("validate", "out", "m.onnx", "--layers")
    assert any(layer["max_steps"] == 1 for layer in report["layers"])
    assert not report["outputs"][0]["ill_conditioned"]
