import ctypes
import json
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tools.scripting.command import BIN, ROOT, hone
from tools.scripting.demo_model import write_demo
from tools.scripting.onnx_writer import weights, write_onnx
from tools.scripting.peers import peer_tensors

DENSE = """task dense {
  input x: f32[96, 24]
  const w: f32[24, 40]
  output y[i: 96, j: 40] = sum(k: 24) x[i, k] * w[k, j]
}"""


@pytest.fixture
def dense():
    Path("dense.hone").write_text(DENSE)
    return "dense.hone"


@pytest.fixture
def model():
    write_onnx(
        Path("m.onnx"),
        """(float[1,3,20,20] x, float[1] unused) => (float[1,8,20,20] y, int64[1,1,20,20] best) {
          a = Conv <pads = [1, 1, 1, 1]> (x, w)
          b = Relu (a)
          y = Conv (b, v)
          best = ArgMax <axis = 1> (x)
        }""",
        w=weights(12, 3, 3, 3),
        v=weights(8, 12, 1, 1),
    )
    return "m.onnx"


@pytest.fixture
def mali(monkeypatch):
    """Puts the stand-in driver in place; gives a function that takes the lines which it has noted."""
    monkeypatch.setenv("HONE_OPENCL_LIBRARY", str(BIN / "libstand-in-mali.so"))

    def take():
        lines = Path("mali.log").read_text().splitlines()
        Path("mali.log").unlink()
        return lines

    return take


def messages_of(*arguments):
    return subprocess.run([BIN / "hone", *arguments], capture_output=True, text=True, check=True).stderr


def test_a_model_is_tuned_and_compiled_from_the_log(model):
    tuned = hone("tune", model, "--target", "opencl", "--log", "t.db", "--trials", 4)
    assert (tuned["trials"], tuned["failed_trials"]) == (4, 0)
    assert tuned["model_ms"] > 0
    assert hone("compile", model, "--log", "t.db", "--require-tuned", "-o", "out")["accelerator"]
    assert hone("validate", "out", model, "--layers")["passed"]
    assert hone("bench", "out")["median_ms"] > 0


def test_records_of_a_cpu_and_of_its_gpu_stay_apart(dense, refused):
    for target in ("cpu", "opencl"):
        hone("tune", dense, "--target", target, "--log", "t.db", "--trials", 0)
    assert "--gpu" in refused("compile", dense, "--log", "t.db", "-o", "out")
    for target in ("cpu", "opencl"):
        compiled = hone("compile", dense, "--log", "t.db", "--target", target, "--require-tuned", "-o", "out")
        assert compiled["target"].startswith("opencl") == (target == "opencl")
        assert hone("validate", "out", dense)["passed"]


def test_halves_change_the_key_halve_the_arena_and_stay_within_their_bound(model, dense):
    keys = {hone("tasks", dense, "--precision", p)["tasks"][0]["key"] for p in ("fp32", "fp16", "fp16_math")}
    assert len(keys) == 3
    whole = hone("compile", model, "--target", "opencl", "-o", "out")["arena_bytes"]
    for source in (dense, model):
        compiled = hone("compile", source, "--target", "opencl", "--precision", "fp16", "-o", "out")
        assert 1e-5 < hone("validate", "out", source, "--layers")["outputs"][0]["relative_error"] < 2e-3
    assert compiled["arena_bytes"] < 0.65 * whole


def test_half_arithmetic_compiles_and_is_refused_where_it_is_missing(dense, refused):
    hone("compile", dense, "--target", "mali-g52", "--precision", "fp16_math", "--emit", "-o", "out")
    build = ["clang-22", "-cl-std=CL1.2", "--target=spir", "-O2", "-S", "-emit-llvm", "-o-", "out/kernels.cl"]
    assert "fmuladd.v4f16" in subprocess.run(build, capture_output=True, text=True, check=True).stdout
    assert "cl_khr_fp16" in refused("validate", "out", dense)


def test_without_opencl_only_that_target_is_refused(dense, refused, monkeypatch):
    monkeypatch.setenv("HONE_OPENCL_LIBRARY", "absent.so")
    assert "no OpenCL device" in refused("tune", dense, "--target", "opencl", "--log", "t.db")
    assert not Path("t.db").exists()
    assert hone("devices")["devices"][0]["opencl_devices"] == []
    compiled = hone("compile", dense, "--target", "mali-g610", "--host", "arm64-android", "-o", "out")
    assert (compiled["target"], compiled["host"]) == ("mali-valhall", "arm64-android")
    assert "--host" in refused("bench", "out")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "opencl", "--gpu", "nothing such"], "in its name"),
        (["--target", "opencl", "--threads", 2], "for a CPU"),
        (["--host", "arm64"], "--host"),
    ],
)
def test_flags_that_do_not_fit_are_refused(dense, refused, flags, message):
    assert message in refused("compile", dense, "-o", "out", *flags)


def test_emit_writes_a_cpus_assembly(dense):
    hone("compile", dense, "--target", "arm64", "--emit", "-o", "out")
    assert "fmla" in Path("out/kernels_kernel1.s").read_text()


def test_the_example_application_runs_on_opencl():
    write_demo(Path())
    hone("compile", "enhance.onnx", "--target", "opencl", "--name", "enhance", "-o", "out")
    source = ROOT / "examples/enhance/main.c"
    subprocess.run(["cc", "-Wall", "-Werror", "-Iout", source, "out/libenhance.a", "-o", "app"], check=True)
    assert "enhanced" in subprocess.run(["./app"], capture_output=True, text=True, check=True).stdout


def test_tuning_on_a_mali_never_keeps_a_group_that_the_kernel_refuses(dense, mali, monkeypatch):
    monkeypatch.setenv("MALI_GROUP_ITEMS", "8")
    tuned = hone("tune", dense, "--target", "opencl", "--log", "t.db", "--trials", 6, "--ranker", "random")
    assert tuned["target"] == "mali-bifrost8"
    statuses = {row[0] for row in sqlite3.connect("t.db").execute("SELECT status FROM trials")}
    assert statuses - {"ok"} == {"refused"}
    hone("compile", dense, "--log", "t.db", "--require-tuned", "-o", "out")
    assert messages_of("validate", "out", dense) == ""


@pytest.mark.parametrize("hides_limit", ["0", "1"])
def test_a_refused_group_is_shrunk_with_a_notice(model, mali, monkeypatch, hides_limit):
    hone("compile", model, "--target", "mali-g52", "-o", "out")
    monkeypatch.setenv("MALI_GROUP_ITEMS", "4")
    monkeypatch.setenv("MALI_HIDES_LIMIT", hides_limit)
    assert "does not take a work group" in messages_of("validate", "out", model)


def test_a_long_launch_is_cut_so_that_the_watchdog_spares_it(dense, mali, monkeypatch, refused):
    monkeypatch.setenv("MALI_NS_PER_ITEM", "200000")
    flags = ["compile", dense, "--target", "mali-g52", "--naive", "-o", "out"]
    hone(*flags, "--max-launch-ms", 0)
    assert "CL_EXEC_STATUS_ERROR" in refused("validate", "out", dense, status=1)
    mali()
    hone(*flags, "--max-launch-ms", 40)
    assert hone("validate", "out", dense)["passed"]
    launches = [int(line.split()[1]) for line in mali() if line.startswith("launch")]
    assert len(launches) > 40
    assert max(launches) <= 40e6


def test_a_second_start_builds_no_source_and_a_bad_cache_is_rebuilt(model, mali, monkeypatch):
    hone("compile", model, "--target", "opencl", "--no-cache", "-o", "out")
    np.save("x.npy", np.ones((1, 3, 20, 20), np.float32))
    np.save("unused.npy", np.ones(1, np.float32))

    def start():
        hone("run", "out", "x.npy", "unused.npy", "-o", "results")
        return mali()

    assert start() == ["source"]
    first = np.load("results/0.npy")
    assert start() == ["binary"]
    (entry,) = Path("cache").iterdir()
    whole = entry.read_bytes()
    for damaged in (whole[:100], whole[:-1] + bytes([whole[-1] ^ 1]), b""):
        entry.write_bytes(damaged)
        assert start() == ["source"]
    assert start() == ["binary"]
    assert np.array_equal(np.load("results/0.npy"), first)
    monkeypatch.setenv("MALI_REFUSES_BINARY", "1")
    assert start() == ["binary", "source"]
    monkeypatch.setenv("MALI_DRIVER", "3")
    assert start() == ["source"]
    assert json.loads(Path("out/manifest.json").read_text())["target"] == "mali-bifrost8"


def test_a_mali_is_known_by_its_code_name_and_its_release(mali, monkeypatch):
    monkeypatch.setenv("MALI_IS_UNNAMED", "1")
    monkeypatch.setenv("MALI_RELEASE", "32")
    (found,) = hone("devices", "--target", "opencl")["devices"]
    assert (found["target"], found["accelerator"]) == (
        "mali-valhall",
        "Mali-LODX r0p0, driver 2 r32p0-01eac0",
    )


def test_a_pixels_library_is_turned_on_and_asked(dense, monkeypatch):
    monkeypatch.setenv("HONE_OPENCL_LIBRARY", str(BIN / "libstand-in-pixel.so"))
    hone("compile", dense, "--target", "opencl", "-o", "out")
    assert hone("validate", "out", dense)["passed"]


def test_a_model_runs_on_its_mapped_inputs_and_outputs(model):
    hone("compile", model, "--target", "opencl", "-o", "out")
    code, instance, place = (
        ctypes.CDLL(str(Path("out/libmodel.so").absolute())),
        ctypes.c_void_p(),
        ctypes.c_void_p(),
    )
    assert code.model_create(0, None, ctypes.c_uint64(), ctypes.byref(instance)) == 0
    assert code.model_run_mapped(instance) == 1, "no input has been mapped"
    assert code.model_map_input(instance, 2, ctypes.byref(place)) == 1
    for seed in (1, 2):
        inputs = [weights(1, 3, 20, 20, seed=seed), weights(1)]
        for k, x in enumerate(inputs):
            assert code.model_map_input(instance, k, ctypes.byref(place)) == 0
            ctypes.memmove(place, x.ctypes.data, x.nbytes)
        assert code.model_run_mapped(instance) == 0
        assert code.model_map_output(instance, 0, ctypes.byref(place)) == 0
        wanted = peer_tensors(Path(model), inputs)["y"]
        assert np.frombuffer(ctypes.string_at(place, wanted.nbytes), np.float32) == pytest.approx(
            wanted.ravel(), abs=1e-5
        )
    code.model_destroy(instance)
