"""Fusion across layers."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from tests.frontend.test_quantized import SHAPE, Layers
from tools.scripting.arrays import random_inputs
from tools.scripting.command import hone, run_compiled
from tools.scripting.onnx_writer import weights, write_onnx


def write_block(side, outputs="y"):
    """Pointwise, depthwise, pointwise and a residual."""
    graph = f"""(float[1,3,{side},{side}] x) => ({outputs}) {{
      stem = Conv (x, first)
      a = Conv (stem, w)
      b = Relu (a)
      c = Conv <pads = [1, 1, 1, 1], group = 32> (b, v)
      d = Conv (c, w)
      y = Add (d, stem)
    }}"""
    return write_onnx(
        "m.onnx", graph, first=weights(32, 3, 1, 1), w=weights(32, 32, 1, 1), v=weights(32, 1, 3, 3)
    )


def test_within_an_sram_layers_stream_and_the_arena_shrinks(matches_peer):
    model, flags = write_block(96), ["--threads", 2, "--sram", 700_000]
    apart = hone("compile", model, "-o", "out")
    fused = hone("compile", model, "-o", "out", *flags)
    assert 0 < max(each["peak_bytes"] for each in fused["segments"]) <= 700_000 < 96 * 96 * 32 * 4
    assert len(fused["segments"]) < apart["untuned"]
    assert fused["arena_bytes"] < apart["arena_bytes"]
    assert sum(len(each["layers"]) for each in fused["segments"]) == 6
    matches_peer(model, *flags)

    assert hone("tune", model, "--log", "t.db", "--trials", 10, *flags)["failed_trials"] == 0
    tuned = hone("compile", model, "--log", "t.db", "--require-tuned", "-o", "out", *flags)
    assert max(each["peak_bytes"] for each in tuned["segments"]) <= 700_000
    assert hone("validate", "out", model)["passed"]


def test_a_tensor_that_the_caller_wants_is_never_fused_away(matches_peer):
    matches_peer(write_block(32, outputs="y, b, c"), "--sram", "1MB")


def test_fused_integers_give_equal_bits():
    m = Layers("int8")
    y = m.x
    for _ in range(3):
        y = m.add("CONV_2D", [y, *m.weights([6, 3, 3, 6], 0)], SHAPE, "Conv2DOptions", strideW=1, strideH=1)
    Path("m.tflite").write_bytes(m.finish([y]))
    hone("compile", "m.tflite", "-o", "apart")
    assert len(hone("compile", "m.tflite", "--sram", 4096, "-o", "fused")["segments"]) < 3
    inputs = random_inputs([{"shape": SHAPE, "dtype": "int8"}])
    assert np.array_equal(*(run_compiled(Path(each), inputs)["outputs"][0][1] for each in ("apart", "fused")))


def test_an_sram_that_nothing_fits_is_refused_with_one_that_does(refused):
    model = write_onnx("m.onnx", "(float[4,500] x) => (y) { y = Softmax <axis = 0> (x) }")
    (least,) = re.findall(r"--sram (\d+)", refused("compile", model, "--sram", 1, "-o", "out"))
    assert hone("compile", model, "--sram", least, "-o", "out")["segments"][0]["peak_bytes"] <= int(least)


def test_groups_are_tuned_and_compiling_follows_the_logged_cover():
    model = write_block(256)
    tuned = hone("tune", model, "--log", "t.db", "--threads", 1, "--trials", 10)
    assert (tuned["trials"], len(tuned["tasks"])) == (10, 4)
    with closing(sqlite3.connect("t.db")) as log, log:
        assert log.execute("SELECT count(*) FROM subjects WHERE name LIKE '% | %'").fetchone()[0] > 0
    for cover, steps in (("fuse", 0), ("fuse 3-4", 3)):
        with closing(sqlite3.connect("t.db")) as log, log:
            log.execute("UPDATE final_rounds SET winner = ? WHERE winner LIKE 'fuse%'", [cover])
        compiled = hone("compile", model, "--log", "t.db", "--require-tuned", "-o", "out")
        assert len(compiled.get("segments", [])) == steps
        assert hone("validate", "out", model)["passed"]
