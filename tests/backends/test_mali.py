"""Tuning for a Mali on the figures of Mesa's compiler, and what a Mali's kernels take for granted."""

import json
from pathlib import Path

import numpy as np
import pytest

from tools.scripting.command import BIN, hone
from tools.scripting.library import Library
from tools.scripting.onnx_writer import weights, write_onnx

HAS_MESA = (BIN / "mali/mesa").exists()
PRODUCT = """task product {
  input x: f32[4096, 64]
  const w: f32[64, 48]
  output y[i: 4096, j: 48] = sum(k: 64) x[i, k] * w[k, j]
}"""
MALI = ["--target", "mali-g57"]


def test_a_part_of_a_concatenation_may_start_anywhere(matches_peer):
    graph = """(float[1,8] x, float[1,3] z) => (y) {
        a = Relu(z) b = MatMul(x, w) all = Concat<axis=1>(a, b) y = Softmax(all) }"""
    matches_peer(write_onnx("m.onnx", graph, w=weights(8, 16)), *MALI, "--emit")
    assert "(otherwise)" in Path("out/model.cl").read_text()


def test_an_image_follows_constants_that_are_packed_again():
    Path("p.hone").write_text(PRODUCT.replace("4096", "64"))
    hone("compile", "p.hone", *MALI, "-o", "out")
    assert "image" in json.loads(Path("out/manifest.json").read_text())["tasks"][0]["schedule"]
    library, x = Library(Path("out")), weights(64, 64)
    for w in (weights(64, 48), np.ones((64, 48), np.float32)):
        assert library.bind_task(1, [x, w])()[0] == pytest.approx(x @ w, abs=1e-4)


def test_a_gpu_that_mesa_lacks_is_refused_with_those_that_it_has(refused):
    Path("p.hone").write_text(PRODUCT)
    assert "mali-g57" in refused("tune", "p.hone", "--device", "mesa://mali-g99", "--log", "t.db", status=1)


@pytest.mark.skipif(not HAS_MESA, reason="tools/setup --mali installs it")
def test_estimates_are_searched_and_then_seed_a_device_without_outranking_it():
    Path("p.hone").write_text(PRODUCT)
    tuned = hone("tune", "p.hone", "--device", "mesa://mali-g57", "--log", "t.db", "--trials", 6)
    assert (tuned["basis"], tuned["target"], tuned["failed_trials"]) == ("estimated", "mali-valhall", 0)
    (task,) = hone("tasks", "p.hone", "--task", 1, "--log", "t.db")["tasks"]
    (shader,) = task["shaders"]
    multiply_adds = 4096 * 64 * 48
    assert shader["items"] * shader["multiply_add_cycles"] == pytest.approx(multiply_adds / 32, rel=0.2)
    assert shader["spills"] == 0
    assert shader["load_store_cycles"] < 2 * shader["multiply_add_cycles"]
    compile_tuned = ["compile", "p.hone", "--log", "t.db", "--require-tuned", "-o", "out"]
    assert hone(*compile_tuned)["basis"] == "estimated"

    hone("tune", "p.hone", *MALI, "--log", "t.db", "--trials", 0, "--device-name", "real")
    lines = hone("log", "export", "t.db")["lines"]
    (final,) = [line for line in lines if "entrants" in line and line["basis"] == "measured"]
    assert task["schedule"] in str(final["entrants"])
    assert hone(*compile_tuned)["basis"] == "measured"
