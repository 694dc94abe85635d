"""What `compile` gives an Android app."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tools.scripting.command import BIN, hone, run_compiled
from tools.scripting.demo_model import write_demo

PROGRAM = """
public class Main {
  public static void main(String[] arguments) {
    hone.HoneFaceFinder model = new hone.HoneFaceFinder(0);
    java.nio.FloatBuffer image = model.input(0).asFloatBuffer();
    while (image.hasRemaining()) image.put(0.25f);
    model.run();
    System.out.println(model.output(0).asFloatBuffer().get(1000));
    model.close();
    model.close();
    try {
      model.run();
    } catch (IllegalStateException closed) {
      System.out.println("closed");
    }
  }
}
"""


def segments_of(file, kind):
    """Offset, address, size in memory and alignment."""
    listing = subprocess.check_output(["readelf", "--segments", "--wide", file], text=True)
    rows = [line.split() for line in listing.splitlines() if line.split()[:1] == [kind]]
    return [[int(row[column], 16) for column in (1, 2, 5, -1)] for row in rows]


@pytest.mark.parametrize(
    ("target", "abi", "runner"),
    [
        ("arm64-v8a", "arm64-v8a", "arm64-android"),
        ("armeabi-v7a", "armeabi-v7a", "armv7-android"),
        ("rk3588-android-gpu", "arm64-v8a", "arm64-android"),
    ],
)
def test_its_files_suit_pages_of_16_kib_and_leave_x18_alone(target, abi, runner):
    write_demo(Path())
    hone("compile", "enhance.onnx", "--target", target, "-o", "out")
    libraries = sorted(Path("out/android/jniLibs", abi).iterdir())
    assert [file.name for file in libraries] == ["libmodel.so", "libmodel_jni.so"]
    for file in [*libraries, BIN / "runners" / runner / "hone-runner"]:
        assert "Shared library: [libc.so]" in subprocess.check_output(["readelf", "-d", file], text=True)
        loads = segments_of(file, "LOAD")
        assert loads and all(step >= 16384 and (at - offset) % step == 0 for offset, at, _, step in loads)
        assert all((at + size) % 16384 == 0 for _, at, size, _ in segments_of(file, "GNU_RELRO"))
        assert not segments_of(file, "TLS")
        listing = subprocess.check_output([BIN / "llvm/llvm-objdump", "--disassemble", file], text=True)
        assert re.findall(r".*\b[xw]18\b.*", listing) == []


@pytest.mark.skipif(not shutil.which("javac"), reason="needs tools/setup --java")
def test_its_class_runs_the_model_in_a_jvm():
    """This machine's, so the bridge is compiled again from its source."""
    write_demo(Path())
    hone("compile", "enhance.onnx", "--target", "arm64-v8a", "--name", "face_finder", "-o", "phone")
    hone("compile", "enhance.onnx", "--name", "face_finder", "-o", "out")
    bridge = ["-shared", "-fPIC", "phone/face_finder_jni.c", "-o", "out/libface_finder_jni.so"]
    subprocess.check_call(["gcc", "-Wall", "-Werror", *bridge, "-Lout", "-lface_finder"])
    Path("Main.java").write_text(PROGRAM)
    subprocess.check_call(["javac", "-d", ".", "Main.java", "phone/android/java/hone/HoneFaceFinder.java"])
    printed = subprocess.check_output(["java", "-Xcheck:jni", "-Djava.library.path=out", "Main"], text=True)
    wanted = run_compiled(Path("out"), [np.full((1, 3, 128, 128), 0.25, np.float32)])["outputs"][0][1]
    assert (np.float32(printed.split()[0]), printed.split()[1]) == (wanted.flat[1000], "closed")
