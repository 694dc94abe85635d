"""One model on a CPU and an OpenCL device."""

import json
import sqlite3
from pathlib import Path

import pytest

from tools.scripting.arrays import TOLERANCES, relative_error
from tools.scripting.command import hone
from tools.scripting.library import Library
from tools.scripting.onnx_writer import weights, write_onnx
from tools.scripting.peers import peer_tensors

# The two parts of the concatenation interleave in memory, and `a` is an output that is read again.
GRAPH = """(float[1,3,10,10] x) => (y, a) {
  a = Conv <pads = [1, 1, 1, 1]> (x, w)
  b = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (a)
  c = Conv (a, v)
  d = Concat <axis = 1> (b, c)
  y = Conv (d, u) }"""


@pytest.fixture
def model():
    return write_onnx("m.onnx", GRAPH, w=weights(8, 3, 3, 3), v=weights(5, 8, 1, 1), u=weights(4, 13, 1, 1))


def favour_gpu(tasks):
    """Rewrites the log's times, so that these tasks are far faster on the GPU and the rest on the CPU."""
    with sqlite3.connect("t.db") as log:
        for task, is_favoured in tasks:
            log.execute(
                """UPDATE final_rounds SET winner_ms =
                     iif(setting IN (SELECT id FROM settings WHERE accelerator != '') = ?, 1, 1000)
                   WHERE subject IN (SELECT id FROM subjects WHERE key = ?)""",
                (is_favoured, task["key"]),
            )


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_any_split_is_one_library_that_validates(model, precision):
    source = [model, "--target", "cpu+opencl", "--precision", precision, "--log", "t.db"]
    tuned = hone("tune", *source, "--trials", 0)
    assert tuned["gpu"]["target"].startswith("opencl")
    assert tuned["split_ms"] > 0

    tasks = hone("tasks", *source)["tasks"]
    x = weights(1, 3, 10, 10)
    for turn in (0, 1):
        favour_gpu((task, task["index"] % 2 == turn) for task in tasks)
        folder = Path(f"out{turn}")
        offloads = hone("compile", *source, "--require-tuned", "-o", folder)["offloads"]
        steps = json.loads((folder / "manifest.json").read_text())["steps"]
        assert len(steps) >= 4
        assert all((step["processor"] == "opencl") == (step["task"] % 2 == turn) for step in steps)
        assert offloads["crossings"] >= 4
        assert all("ms on OpenCL" in each["reason"] for each in offloads["operators"] if each["task"])
        assert hone("validate", folder, model, "--layers")["passed"]
        for got, wanted in zip(
            Library(folder).bind_model([x])(), peer_tensors(model, [x]).values(), strict=True
        ):
            assert relative_error(got, wanted) < TOLERANCES[precision]

    with sqlite3.connect("t.db") as log:
        log.execute(
            """DELETE FROM final_rounds WHERE setting IN (SELECT id FROM settings WHERE accelerator != '')
               AND subject IN (SELECT id FROM subjects WHERE key = ?)""",
            (tasks[offloads["operators"][0]["task"] - 1]["key"],),
        )
    first = hone("tasks", *source)["offloads"]["operators"][0]
    assert (first["target"], first["reason"]) == ("cpu", "it has no verified kernel for OpenCL")


def test_an_untuned_model_stays_on_the_cpu_and_needs_no_driver(model, monkeypatch):
    monkeypatch.setenv("HONE_OPENCL_LIBRARY", "none.so")
    built = hone("compile", model, "--target", "cpu+mali-g52", "-o", "out")
    assert (built["gpu_target"], built["offloads"]["crossings"]) == ("mali-bifrost8", 0)
    assert "not been tuned" in built["offloads"]["operators"][0]["reason"]
    assert hone("validate", "out", model)["passed"]


def test_what_cannot_be_split_is_refused_before_the_log_is_made(model, refused):
    assert "a CPU and a GPU" in refused("tune", model, "--target", "cpu+arm64", "--log", "t.db")
    assert "whole model" in refused("tune", model, "--target", "cpu+opencl", "--task", 1, "--log", "t.db")
    assert not Path("t.db").exists()
