"""One contract for the four ways to a runner, and Arm code under emulation."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from tools.checks.inner_loop import hottest_loop
from tools.scripting.agent import emulated_runner, running_agent
from tools.scripting.arrays import TOLERANCE, relative_error
from tools.scripting.command import hone, run_compiled
from tools.scripting.onnx_writer import weights, write_onnx
from tools.scripting.peers import peer_tensors
from tools.scripting.servers import write_wrapper

GRAPH = """(float[1,5,SIDE,SIDE] x) => (y) {
  a = Conv <pads = [1, 1, 1, 1]> (x, w)
  b = Tanh (a)
  y = Conv <pads = [1, 1, 1, 1], group = 12> (b, v)
}"""


def write_model(side):
    return write_onnx(
        "model.onnx", GRAPH.replace("SIDE", str(side)), w=weights(12, 5, 3, 3), v=weights(12, 1, 3, 3)
    )


def test_a_model_is_tuned_compiled_validated_run_and_timed(device):
    model = write_model(300)  # Its tensors take several messages.
    (described,) = hone("devices", "--device", device)["devices"]
    assert described["cpu_model"] == hone("devices")["devices"][0]["cpu_model"]
    assert described["peak_flops_per_second"] > 0
    assert any(name.startswith("pthread") for name in described["opencl_devices"])  # That is PoCL's.

    tuned = hone("tune", model, "--device", device, "--device-name", "board", "--log", "t.db", "--trials", 4)
    assert (tuned["trials"], tuned["failed_trials"], tuned["basis"]) == (4, 0, "measured")
    assert hone("devices", "--log", "t.db")["devices"][0]["device"] == "board"
    for name in ("board", device):
        hone("compile", model, "--log", "t.db", "--device", name, "--require-tuned", "-o", "out")
    assert hone("validate", "out", model, "--device", device, "--layers")["passed"]
    x = weights(1, 5, 300, 300) * 600
    got = run_compiled(Path("out"), [x], "--device", device)["outputs"][0][1]
    assert relative_error(got, peer_tensors(model, [x])["y"]) < TOLERANCE
    assert hone("bench", "out", "--device", device, "--cores", "big")["min_ms"] > 0


def test_a_crash_is_told_from_a_lost_link(device, refused):
    hone("compile", write_model(8), "-o", "out")
    Path("crash.c").write_text("__attribute__((constructor)) void crash(void) { __builtin_trap(); }")
    subprocess.check_call(["gcc", "-shared", "-fPIC", "crash.c", "-o", "out/libmodel.so"])
    assert "SIGILL" in refused("bench", "out", "--device", device, status=1)


@pytest.mark.parametrize("target", ["arm64", "armv7"])
def test_arm_code_is_right_under_emulation_and_marked_so(target, tmp_path, refused):
    model = write_model(9)
    with running_agent(tmp_path, "--", *emulated_runner(target)) as agent:
        on = ["--device", agent.address]
        tuned = hone("tune", model, *on, "--device-name", "board", "--log", "t.db", "--trials", 8)
        assert (tuned["target"], tuned["basis"], tuned["failed_trials"]) == (
            {"arm64": "arm64-i8mm"}.get(target, target),
            "emulated",
            0,
        )
        assert (
            hone("compile", model, "--log", "t.db", "--device", "board", "-o", "out")["basis"] == "emulated"
        )
        assert hone("validate", "out", model, *on, "--layers")["passed"]
        assert hone("bench", "out", *on)["basis"] == "emulated"
        assert "cannot share trials" in refused("tune", model, *on, "--device", "local", "--log", "t.db")
    assert "cannot run" in refused("bench", "out")
    with closing(sqlite3.connect("t.db")) as log:
        assert log.execute("SELECT basis FROM trials UNION SELECT basis FROM final_rounds").fetchall() == [
            ("emulated",)
        ]


def test_every_byte_crosses_unchanged_in_both_directions(device):
    Path("copy.hone").write_text("task copy { input x: u8[65536] output y[i: 65536] = x[i] }")
    hone("compile", "copy.hone", "-o", "out")
    # Each byte follows a return, a new line, and ssh's and adb's escape.
    x = np.array([[13, k, 10, k, 10, 126, k, k] for k in range(256)] * 32, np.uint8).ravel()
    assert (run_compiled(Path("out"), [x], "--device", device)["outputs"][0][1] == x).all()


def test_no_address_becomes_an_option_or_a_command(tools, refused):
    for program in ("ssh", "adb"):
        write_wrapper(tools / program, ["sh", "-c", "touch started"])
    for address in (
        "ssh://-oProxyCommand=x",
        "ssh://me@a;b",
        "ssh://$(x)@host",
        "adb://-d",
        "adb://a b",
        "grpc://host",
        "board",
    ):
        assert "is no address" in refused("devices", "--device", address)
    assert not Path("started").exists()


def test_the_pointwise_loop_on_arm64_takes_factors_from_lanes_and_spills_nothing():
    Path("conv.hone").write_text("""task conv {
      input x: f32[4096, 80] const w: f32[80, 80]
      output y[p: 4096, f: 80] = sum(c: 80) x[p, c] * w[c, f] }""")
    hone("compile", "conv.hone", "--target", "llvm -mtriple=aarch64-linux-gnu -mattr=+neon", "-o", "out")
    loop = hottest_loop(Path("out/libkernels.so"))
    assert (loop.by_lane, loop.stack_accesses) == (loop.multiply_adds, 0)
    assert loop.multiply_adds_per_cycle >= 1.6


def test_opencl_kernels_are_tuned_and_validated(device):
    model = write_model(12)
    flags = ["--device", device, "--target", "opencl", "--log", "t.db"]
    assert hone("tune", model, *flags, "--trials", 1)["failed_trials"] == 0
    hone("compile", model, *flags, "--require-tuned", "-o", "out")
    assert hone("validate", "out", model, "--device", device)["passed"]
