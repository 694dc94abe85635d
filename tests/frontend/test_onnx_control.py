"""Branches, loops, sequences and recurrent layers, against ONNX Runtime."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

from tools.scripting.command import hone
from tools.scripting.library import Library
from tools.scripting.onnx_writer import weights, write_onnx

SIGN_BRANCH = """(float[3,8] x) => (y, z) {
  total = ReduceSum<keepdims=0>(x)
  positive = Greater(total, zero)
  y, z = If(positive) <
    then_branch = a () => (p, q) { p = MatMul(x, w)  q = Slice(x, zeros, ones) },
    else_branch = b () => (p, q) { r = MatMul(x, w)  p = Relu(r)  q = Neg(x) }>
}"""


@pytest.mark.parametrize("sign", [1, -1])
def test_a_branch_follows_the_data_and_may_change_a_shape(sign, matches_peer):
    model = write_onnx("m.onnx", SIGN_BRANCH, w=weights(8, 5), zero=np.float32(0), zeros=[0], ones=[1])
    matches_peer(model, lo=min(sign, 0) - 0.2, hi=max(sign, 0) + 0.2)


def test_a_branch_that_does_not_fit_the_shapes_is_a_fault_only_when_it_is_taken():
    graph = """(float[6] x, bool c) => (y) {
      y = If(c) <then_branch = a () => (p) { p = Reshape(x, five) },
                 else_branch = b () => (p) { p = Neg(x) }> }"""
    hone("compile", write_onnx("m.onnx", graph, five=[5]), "-o", "out")
    library, x = Library(Path("out")), np.arange(6)
    assert library.run_model({"x": x, "c": False})["y"].tolist() == (-x).tolist()
    with pytest.raises(RuntimeError, match=r"status 8: .*\[6\] cannot be reshaped to \[5\]"):
        library.run_model({"x": x, "c": True})


def test_nested_loops_keep_what_they_take_from_outside_alive(matches_peer):
    graph = """(float[4,16] x) => (y, all) {
      kept = Tanh(x)
      y, all = Loop(three, "", x) <body = outer (int64 i, bool c, float[4,16] h)
        => (bool d, float[4,16] n, float[16] s) {
        d = Identity(c)
        s = Gather(kept, i)
        n = Loop(three, "", h) <body = inner (int64 j, bool e, float[4,16] g) => (bool f, float[4,16] m) {
          f = Identity(e)  a = Add(g, s)  b = MatMul(a, w)  u = Tanh(b)  v = MatMul(u, w)  m = Add(v, g) }>
      }> }"""
    matches_peer(write_onnx("m.onnx", graph, three=np.int64(3), w=weights(16, 16)))


DOUBLING = """(float[2] x) => (y, all) {
  [doubling] y, all = Loop("", yes, x) <body = b (int64 i, bool c, float[2] h)
    => (bool d, float[2] n, float[2] s) {
    n = Add(h, h)  s = Neg(h)  top = ReduceMax<keepdims=0>(n)  d = Less(top, limit) }> }"""


def test_a_loop_that_stacks_without_a_bound_asks_for_one_and_never_cuts_silently(matches_peer, refused):
    model = write_onnx("m.onnx", DOUBLING, yes=np.bool_(True), limit=np.float32(100))
    assert "--capacity doubling=N" in refused("tasks", model)
    matches_peer(model, "--capacity", "doubling=9", lo=1, hi=2)
    library = Library(Path("out"))
    assert library.run_model({"x": [0.25, 0]})["all"].shape == (9, 2)
    with pytest.raises(RuntimeError, match=r"status 7: node 'doubling' .* over 9 turns"):
        library.run_model({"x": [0.125, 0]})


def test_a_scan_takes_any_axis_and_direction(matches_peer):
    graph = """(float[3] h, float[3,5] x, float[5,3] u) => (last, a, b) {
      last, a, b = Scan<num_scan_inputs=2, scan_input_axes=[1,0], scan_input_directions=[1,0],
                        scan_output_axes=[1,0], scan_output_directions=[0,1],
        body = g (float[3] s, float[3] p, float[3] q) => (float[3] n, float[3] c, float[3] d) {
          m = Mul(s, p)  n = Add(m, q)  c = Neg(n)  d = Abs(m) }>(h, x, u) }"""
    matches_peer(write_onnx("m.onnx", graph))


def test_a_loop_over_a_sequence_is_written_out(matches_peer):
    graph = """(float[3,4] x) => (y, count) {
      rows = SplitToSequence<keepdims=0>(x)
      none = SequenceEmpty()
      all = Loop(three, "", none) <body = b (int64 i, bool c, seq(float) s) => (bool d, seq(float) n) {
        d = Identity(c)  row = SequenceAt(rows, i)  e = Exp(row)  n = SequenceInsert(s, e, zero) }>
      fewer = SequenceErase(all)
      count = SequenceLength(fewer)
      y = ConcatFromSequence<axis=1, new_axis=1>(fewer) }"""
    matches_peer(write_onnx("m.onnx", graph, three=np.int64(3), zero=np.int64(0)))


def test_bodies_nest_only_so_deep(refused):
    inner = "y0 = Neg(x)"
    for k in range(1, 18):
        inner = f"""y{k} = Loop(n, "", x) <body = b (int64 i{k}, bool c{k}, float[1] h{k})
          => (bool d{k}, float[1] y{k - 1}) {{
            d{k} = Identity(c{k})  {inner} }}>"""
    assert "nest over 16 deep" in refused(
        "tasks", write_onnx("m.onnx", f"(float[1] x, int64 n) => (y17) {{ {inner} }}")
    )


CELLS = {"RNN": (1, "", ""), "GRU": (3, "", ", linear_before_reset=1"), "LSTM": (4, ", h, p", ", clip=0.8")}


@pytest.mark.parametrize(("cell", "direction"), list(product(CELLS, ["forward", "bidirectional"])))
def test_a_recurrent_layer_matches_over_100_steps_of_uneven_lengths(cell, direction, matches_peer):
    gates, more_inputs, more_attributes = CELLS[cell]
    ways = 1 if direction == "forward" else 2
    attributes = f'hidden_size=10, direction="{direction}"'
    graph = f"""(float[100,3,7] x, float[{ways},3,10] h) => (y, last, z) {{
      y, last = {cell}<{attributes}>(x, w, r, b, lengths, h{more_inputs})
      z = {cell}<{attributes}{more_attributes}>(x, w, r) }}"""
    constants = {
        "w": weights(ways, gates * 10, 7),
        "r": weights(ways, gates * 10, 10),
        "b": weights(ways, gates * 20),
    }
    matches_peer(
        write_onnx("m.onnx", graph, lengths=np.int32([100, 1, 63]), p=weights(ways, 30), **constants)
    )


def test_a_model_with_loops_tunes_is_found_in_its_log_and_runs_step_by_step():
    graph = "(float[6,1,8] x) => (y) { s = Relu(x)  t = LSTM<hidden_size=8>(s, w, w)  y = Softmax(t) }"
    model = write_onnx("m.onnx", graph, w=weights(1, 32, 8))
    hone("tune", model, "--log", "t.db", "--trials", 4, "--threads", 1)
    hone("compile", model, "--log", "t.db", "--threads", 1, "--require-tuned", "--freestanding", "-o", "out")
    assert hone("validate", "out", model, "--layers")["passed"]
    assert all(task["median_ms"] > 0 for task in hone("bench", "out")["tasks"])


@pytest.mark.parametrize("flags", [["--target", "opencl"], ["--precision", "fp16"]], ids=str)
def test_what_takes_only_kernels_names_the_node_that_is_none(flags, refused):
    model = write_onnx("m.onnx", "(float[9] x) => (y) { [best] y, i = TopK(x, k) }", k=[2])
    assert "node 'best' (TopK)" in refused("compile", model, *flags, "-o", "out")
