"""What users stored with a release, or wrote against it, still works."""

import shutil
import subprocess
from pathlib import Path

import pytest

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


def test_the_c_program_runs():
    hone("compile", FROZEN / "net.onnx", "--log", FROZEN / "cpu.jsonl", "--name", "enhance", "-o", "out")
    build = ["gcc", "-Wall", "-Werror", FROZEN / "application.c", "-Iout", "out/libenhance.a", "-pthread"]
    subprocess.check_call(build)
    name, value = subprocess.check_output(["./a.out"], text=True).split(" = ")
    assert (name, float(value)) == ("scores[0]", pytest.approx(0.202452, abs=1e-5))


@pytest.mark.skipif(BIN.parent.name == "build-sanitize", reason="its library needs sanitizers in every user")
def test_the_cpp_program_runs():
    headers = Path(__file__).parents[2] / "tools/api"
    program = f'-DHONE_PROGRAM="{BIN / "hone"}"'
    library = BIN.parent / "tools/libhone.a"
    subprocess.check_call(["g++", "-std=c++20", program, "-I", headers, FROZEN / "tuner.cpp", library])
    printed = subprocess.check_output(["./a.out", FROZEN / "layers.hone", "t.db", "out", "2"], text=True)
    assert printed.startswith("1 conv_bias_prelu, ")
    assert printed.endswith("measured\n3 tuned, 0 untuned\n")
