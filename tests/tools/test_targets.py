"""Boards and other spellings for --target, and compiling for a device that is not at hand."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.stand_ins import STAND_IN
from tools.scripting.agent import running_agent
from tools.scripting.command import BIN, ROOT, hone

LAYERS = ROOT / "examples/layers.hone"


def compiled(*flags):
    result = hone("compile", LAYERS, "--task", 2, "-o", "out", *flags)
    return result["device"], result["target"], result["threads"]


def test_everything_listed_is_taken():
    listed = hone("targets")
    assert {"pi4", "pi5", "rk3399", "rk3588", "rv1126"} <= {board["name"] for board in listed["boards"]}
    for board in listed["boards"]:
        assert compiled("--target", board["name"]) == (board["name"], board["target"], board["cores"])
    for target in listed["targets"]:
        for spelling in target.get("spellings", []):
            assert compiled("--target", spelling)[1] == target["name"]


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--target", "aarch64"], ("any arm64 device", "arm64", 4)),
        (["--target", "arm64", "--threads", 2], ("any arm64 device", "arm64", 2)),
        (["--target", "pi4-armv7"], ("pi4", "armv7", 4)),
        (["--target", "rk3588-gpu"], ("rk3588", "mali-valhall", 1)),
        (["--target", "mali-g52", "--host", "arm64-v8a"], ("any arm64-android device", "mali-bifrost8", 1)),
    ],
)
def test_a_cross_compile_takes_nothing_from_this_machine(flags, wanted):
    assert compiled(*flags) == wanted
    library = Path("out/libkernels.so").read_bytes()
    command = ["taskset", "-c", "0", BIN / "hone", "compile", LAYERS, "--task", 2, "-o", "out", *flags]
    subprocess.check_output(list(map(str, command)))
    assert Path("out/libkernels.so").read_bytes() == library


def test_threads_are_one_for_each_whole_core(tmp_path):
    described = {"cpu_model": "two threads", "features": ["sse4"], "cores": [0, 1], "siblings": [1]}
    with running_agent(tmp_path, "--", *STAND_IN, "--device", json.dumps(described)) as agent:
        assert compiled("--device", agent.address)[2] == 1
        assert compiled("--device", agent.address, "--cores", "0-1")[2] == 2
