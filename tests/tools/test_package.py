"""An installation that has been moved, and the examples built against it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tools.scripting.command import BIN, ROOT
from tools.scripting.demo_model import write_demo

CMAKE = Path(sys.executable).with_name("cmake")


def run(*command):
    return subprocess.check_output(list(map(str, command)), text=True)


@pytest.mark.skipif(
    BIN.parent.name == "build-sanitize", reason="its library would need sanitizers in every user"
)
def test_a_moved_installation_tunes_and_builds_the_examples(tmp_path):
    run(CMAKE, "--install", BIN.parent, "--prefix", "first")
    prefix = Path("first").rename(tmp_path / "second place")
    for program in [prefix / "bin/hone", prefix / "bin/hone-agent"]:
        outside = re.findall(r"(\S+) => (?!" + re.escape(str(prefix)) + ")", run("ldd", program.resolve()))
        assert {name.split(".")[0] for name in outside} <= {
            "libc",
            "libm",
            "libdl",
            "librt",
            "libpthread",
            "libresolv",
            "libgcc_s",
            "libstdc++",
        }

    def build(example, *flags):
        run(
            CMAKE,
            "-S",
            ROOT / "examples" / example,
            "-B",
            example,
            "-GNinja",
            f"-DCMAKE_PREFIX_PATH={prefix}",
            *flags,
        )
        return run(CMAKE, "--build", example)

    write_demo(tmp_path)
    build("tuner")
    assert "0 untuned" in run("tuner/tuner-example", "enhance.onnx", "t.db", "out", 2)
    run(prefix / "bin/hone", "log", "export", "t.db", "--best-only", "-o", "best.jsonl")
    assert "0 untuned" in build("enhance", f"-DMODEL={tmp_path}/enhance.onnx", f"-DLOG={tmp_path}/best.jsonl")
    assert run("enhance/enhance-example").startswith("enhanced[0] = ")
    assert "with Hone" not in run(CMAKE, "--build", "enhance")
    Path("best.jsonl").touch()
    assert "with Hone" in run(CMAKE, "--build", "enhance")
    shutil.rmtree(prefix)


def complete(*words):
    script = 'source <("$0" completion); COMP_WORDS=(hone "$@"); COMP_CWORD=$#; _hone; echo "${COMPREPLY[*]}"'
    return run("bash", "-c", script, BIN / "hone", *words).split()


def test_commands_and_flags_are_completed():
    assert complete("co") == ["compile", "completion"]
    assert complete("log", "export", "t.db", "--best-") == ["--best-only"]
    assert complete("tune", "m.onnx", "--target", "arm64-d") == ["arm64-dot", "arm64-dot-android"]
    assert complete("tune", "") == []


def test_every_command_has_an_example():
    commands = [[], *([name] for name in complete("")), *(["log", name] for name in complete("log", ""))]
    assert len(commands) > 15
    for command in commands:
        assert " ".join(["hone", *command]) in run(BIN / "hone", *command, "--help").partition("Example: ")[2]
