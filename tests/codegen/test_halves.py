"""Half precision on CPUs, whose callers still pass float32."""

import json
from pathlib import Path

import numpy as np
import pytest

from tools.scripting.arrays import TOLERANCES, relative_error
from tools.scripting.command import hone
from tools.scripting.library import Library
from tools.scripting.onnx_writer import weights, write_onnx
from tools.scripting.peers import peer_tensors

GRAPH = """(float[1,3,12,10] x, int32[2] n, float[4] unused) => (y, m) {
  a = Conv <pads = [1, 1, 1, 1]> (x, w) b = Relu (a) c = Concat <axis = 1> (b, x)
  y = Conv (c, v) m = Neg (n) }"""


@pytest.mark.parametrize(
    ("precision", "flags"), [("fp16", ["--threads", 2]), ("fp16", ["--freestanding"]), ("bf16", [])], ids=str
)
def test_a_model_is_tuned_and_keeps_its_bound(precision, flags):
    model = write_onnx("m.onnx", GRAPH, w=weights(16, 3, 3, 3), v=weights(5, 19, 1, 1))
    source = [model, "--precision", precision]
    assert hone("tune", *source, "--log", "t.db", "--trials", 4)["failed_trials"] == 0
    hone("compile", *source, *flags, "-o", "out")
    assert hone("validate", "out", model, "--layers")["passed"]
    inputs = [weights(1, 3, 12, 10), np.array([3, -4], np.int32), weights(4)]
    y, m = Library(Path("out").absolute()).bind_model(inputs)()
    assert 1e-5 < relative_error(y, peer_tensors(model, inputs)["y"]) < TOLERANCES[precision]
    assert m.tolist() == [-3, 4]


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_a_task_list_converts_its_tensors_and_leaves_gaps_alone(precision):
    Path("t.hone").write_text("""task t {
      input x: f32[5, 19]
      input n: i32[5]
      const w: f32[19, 33]
      output y[i: 5, j: 33] strides [40, 1] = sum(k: 19) x[i, k] * w[k, j]
      output m[i: 5] = n[i] + 1 }""")
    hone("compile", "t.hone", "--precision", precision, "-o", "list")
    assert json.loads(Path("list/manifest.json").read_text())["kind"] == "tasks"
    x, w, n = weights(5, 19), weights(19, 33), np.arange(5, dtype=np.int32)
    y, m = Library(Path("list")).bind_task(1, [x, n, w], [np.full((5, 40), 7, np.float32), 0 * n])()
    assert relative_error(y[:, :33], x @ w) < TOLERANCES[precision]
    assert (y[:, 33:] == 7).all()
    assert (m == n + 1).all()


def test_a_file_in_float16_is_taken_as_it_is():
    graph = """(float16[1,3,8,8] x) => (float16[1,4,6,6] y) {
      a = Conv (x, w) b = Cast <to = 1> (a) c = Sigmoid (b) y = Cast <to = 10> (c) }"""
    model = write_onnx("m.onnx", graph, w=weights(4, 3, 3, 3).astype(np.float16))
    hone("compile", model, "-o", "out")
    x = weights(1, 3, 8, 8).astype(np.float16)
    (y,) = Library(Path("out")).bind_model([x.astype(np.float32)])()
    assert relative_error(y, peer_tensors(model, [x])["y"].astype(np.float32)) < 1e-3  # The peer's rounding.
