"""Placement reports for Hone's own targets."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.npu_models import write_with_gather
from tools.scripting.command import BIN, hone
from tools.scripting.onnx_writer import weights, write_onnx

# Not in the order in which they run.
GRAPH = """(float[1,4,8,8] x) => (y) {
  [last] y = Conv (flat, v)
  [unused] z = Sin (x)
  [doubled] w2 = Add (w, w)
  [first] a = Conv <pads = [1, 1, 1, 1]> (x, w2)
  [scale] b = Mul (a, s)
  [relu] c = Relu (b)
  [same] flat = Identity (c)
}"""


@pytest.mark.parametrize("target", ["cpu", "opencl"])
def test_every_operator_is_listed_in_the_files_order(target):
    write_onnx("m.onnx", GRAPH, w=weights(6, 4, 3, 3), v=weights(2, 6, 1, 1), s=weights(6, 1, 1))
    offloads = hone("compile", "m.onnx", "--target", target, "-o", "out", "--dump-offloads", "o.json")[
        "offloads"
    ]
    assert [
        (each["index"], each["name"], each["target"], each["task"]) for each in offloads["operators"]
    ] == [
        (1, "last", target, 2),
        (2, "unused", None, None),
        (3, "doubled", None, None),
        (4, "first", target, 1),
        (5, "scale", None, None),
        (6, "relu", target, 1),
        (7, "same", None, None),
    ]
    assert offloads["operators"][2]["reason"] == "computed at compile time"
    assert (offloads["total"], offloads["by_target"][target], offloads["folded"]) == (7, 3, 4)
    assert (offloads["crossings"], offloads["crossing_bytes"]) == (
        (2, 4 * 64 * 6) if target == "opencl" else (0, 0)
    )
    assert (
        json.loads(Path("o.json").read_text())
        == offloads
        == hone("tasks", "m.onnx", "--target", target)["offloads"]
    )


def test_the_terminal_gets_the_counts_first():
    command = [BIN / "hone", "compile", write_with_gather(), "-o", "out", "--dump-offloads", "-"]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines[0] == "5 operators: 5 on cpu, 0 folded away."
    assert [line.split()[0] for line in lines if " CONV_2D " in line and line.startswith(" ")][:3] == [
        "1",
        "2",
        "5",
    ]


def test_quantizing_nodes_are_all_accounted_for():
    graph = """(float[1,4,8,8] x) => (y) {
      q = QuantizeLinear (x, s, z)  d = DequantizeLinear (q, s, z)  f = DequantizeLinear (w, s, z)
      [conv] c = Conv (d, f)  r = QuantizeLinear (c, s, z)  y = DequantizeLinear (r, s, z)
    }"""
    write_onnx(
        "q.onnx", graph, s=np.float32(0.1), z=np.int8(0), w=np.arange(16, dtype=np.int8).reshape(4, 4, 1, 1)
    )
    assert [each["folded"] for each in hone("tasks", "q.onnx")["offloads"]["operators"]] == [
        False,
        True,
        True,
        False,
        False,
        False,
    ]
