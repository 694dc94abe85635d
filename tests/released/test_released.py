"""What users stored with a release, or wrote against it, still works."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.stand_ins import STAND_IN
from tools.scripting.agent import running_agent
from tools.scripting.command import BIN, hone

FROZEN = Path(__file__).parent / "ecc8004"


def copied(name):
    return shutil.copy(FROZEN / name, name)


@pytest.mark.parametrize("kind", ["cpu", "opencl", "ethos"])
def test_a_log_opens_whole(kind):
    exported = subprocess.check_output(
        [BIN / "hone", "log", "export", copied(f"{kind}.sqlite"), "--best-only"]
    )
    assert exported == (FROZEN / f"{kind}.jsonl").read_bytes()
    trials = hone("log", "show", f"{kind}.sqlite")["trials"]
    assert hone("log", "merge", "all.db", f"{kind}.sqlite", FROZEN / f"{kind}.jsonl")["trials"] == trials > 0


@pytest.mark.parametrize("form", ["sqlite", "jsonl"])
@pytest.mark.parametrize(
    ("source", "kind"),
    [("net.onnx", "cpu"), ("int8.tflite", "cpu"), ("layers.hone", "cpu"), ("net.onnx", "opencl")],
)
def test_records_are_found_and_their_code_is_right(source, kind, form):
    compiled = hone(
        "compile", FROZEN / source, "--log", copied(f"{kind}.{form}"), "--require-tuned", "-o", "out"
    )
    assert (compiled["device"], compiled["untuned"]) == ("server", 0)
    assert hone("validate", "out", FROZEN / source)["passed"]


@pytest.mark.parametrize("form", ["sqlite", "jsonl"])
def test_the_record_of_an_npu_is_found(form):
    log = copied(f"ethos.{form}")
    compiled = hone("compile", FROZEN / "int8.tflite", "--log", log, "--require-tuned", "-o", "out")
    assert compiled["target"] == "ethos-u55-128"
    assert b"ethos-u" in Path(compiled["file"]).read_bytes()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The logs' device, of which more is known now: features, hardware threads and its driver's release."""
    monkeypatch.setenv("HONE_OPENCL_LIBRARY", str(BIN / "libstand-in-mali.so"))
    monkeypatch.setenv("MALI_DRIVER", "3")
    cores = sorted(os.sched_getaffinity(0))[:2]
    features = ["amx", "avx2", "bf16", "sse4"]
    described = {"cpu_model": "AMD EPYC", "features": features, "cores": cores, "siblings": cores[1:]}
    with running_agent(tmp_path, "--", *STAND_IN, "--device", json.dumps(described)) as agent:
        yield ["--device", agent.address]


@pytest.mark.parametrize("target", ["cpu", "opencl"])
def test_records_stay_their_devices_when_it_reports_more(target, server):
    log = copied(f"{target}.sqlite")
    flags = [FROZEN / "net.onnx", "--log", log, "--target", target, *server]
    (now,) = hone("devices", "--target", target, *server)["devices"]
    (then,) = hone("devices", "--log", log)["devices"]
    assert (now["threads"], now["accelerator"]) != (then["threads"], then["accelerator"])
    assert hone("compile", *flags, "--require-tuned", "-o", "out")["device"] == "server"

    tuned = hone("tune", *flags, "--task", 7, "--trials", 1)
    assert (tuned["device"], tuned["threads"], tuned["accelerator"]) == (
        "server",
        then["threads"],
        then["accelerator"],
    )
    assert hone("compile", FROZEN / "net.onnx", "--log", log, "--require-tuned", "-o", "out")["untuned"] == 0


def test_the_c_program_runs():
    hone("compile", FROZEN / "net.onnx", "--log", FROZEN / "cpu.jsonl", "--name", "enhance", "-o", "out")
    build = ["gcc", "-Wall", "-Werror", FROZEN / "application.c", "-Iout", "out/libenhance.a", "-pthread"]
    subprocess.check_call(build)
    name, value = subprocess.check_output(["./a.out"], text=True).split(" = ")
    assert (name, float(value)) == ("scores[0]", pytest.approx(0.2024617, abs=5e-6))  # In float64.


@pytest.mark.skipif(BIN.parent.name == "build-sanitize", reason="its library needs sanitizers in every user")
def test_the_cpp_program_runs():
    headers = Path(__file__).parents[2] / "tools/api"
    program = f'-DHONE_PROGRAM="{BIN / "hone"}"'
    library = BIN.parent / "tools/libhone.a"
    subprocess.check_call(["g++", "-std=c++20", program, "-I", headers, FROZEN / "tuner.cpp", library])
    printed = subprocess.check_output(["./a.out", FROZEN / "layers.hone", "t.db", "out", "2"], text=True)
    assert printed.startswith("1 conv_bias_prelu, ")
    assert printed.endswith("measured\n3 tuned, 0 untuned\n")
