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


@pytest.mark.parametrize("flags", [["--threads", 2], ["--freestanding"]], ids=str)
def test_a_model_is_tuned_and_keeps_its_bound(flags):
    model = write_onnx("m.onnx", GRAPH, w=weights(16, 3, 3, 3), v=weights(5, 19, 1, 1))
    source = [model, "--precision", "fp16"]
    assert hone("tune", *source, "--log", "t.db", "--trials", 4)["failed_trials"] == 0
    hone("compile", *source, *flags, "-o", "out")
    assert hone("validate", "out", model, "--layers")["passed"]
    inputs = [weights(1, 3, 12, 10), np.array([3, -4], np.int32), weights(4)]
    y, m = Library(Path("out").absolute()).bind_model(inputs)()
    assert 1e-5 < relative_error(y, peer_tensors(model, inputs)["y"]) < TOLERANCES["fp16"]
    assert m.tolist() == [-3, 4]


def test_a_task_list_converts_its_tensors_and_leaves_gaps_alone():
    Path("t.hone").write_text("""task t precision fp16 {
      input x: f32[5, 19]
      input n: i32[5]
      const w: f32[19, 33]
      output y[i: 5, j: 33] strides [40, 1] = sum(k: 19) x[i, k] * w[k, j]
      output m[i: 5] = n[i] + 1 }""")
    hone("compile", "t.hone", "-o", "list")
    assert json.loads(Path("list/manifest.json").read_text())["kind"] == "tasks"
    x, w, n = weights(5, 19), weights(19, 33), np.arange(5, dtype=np.int32)
    y, m = Library(Path("list")).bind_task(1, [x, n, w], [np.full((5, 40), 7, np.float32), 0 * n])()
    assert relative_error(y[:, :33], x @ w) < TOLERANCES["fp16"]
    assert (y[:, 33:] == 7).all()
    assert (m == n + 1).all()
